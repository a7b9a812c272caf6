import { randomUUID } from "node:crypto";

import { test as base, expect, type APIRequestContext, type Page } from "@playwright/test";

export { expect };
export const DEFAULT_REPLY = "The capital of France is Paris.";
export const DEFAULT_TITLE = "Capital of France";

/** An address of this worker's backend. */
const address = (of: string) => process.env[`${of}_${process.env.TEST_PARALLEL_INDEX}`];

/** Calls a method of `Control` in backend.py. */
export async function control(name: string, keywords: object = {}) {
  const body = JSON.stringify(keywords);
  const answer = await fetch(`${address("CONTROL")}/${name}`, { method: "POST", body });
  expect(answer.status).toBe(200);
  return answer.json();
}

/** Queues the model's next answer. It waits for `release` after each count of words in `holds`. */
export function script(text: string, more: object = {}) {
  return control("script", { text, ...more });
}

/** Calls the gateway itself, with the service key. */
export function api(method: string, path: string, user?: string, json?: object) {
  return control("api", { method, path, user, json });
}

export function newPerson() {
  return {
    name: "Test User",
    email: `${randomUUID().slice(0, 8)}@example.com`,
    password: randomUUID(),
  };
}

export async function logIn(
  request: APIRequestContext,
  person: { email: string; password: string },
  site = "",
) {
  const { csrfToken } = await (await request.get(`${site}/api/auth/csrf`)).json();
  const form = { ...person, csrfToken, json: "true" };
  await expect(await request.post(`${site}/api/auth/callback/credentials`, { form })).toBeOK();
}

/** Before a test changes the cookie. An open page would notice, and cut into the next navigation. */
export const leaveSite = (page: Page) => page.goto("about:blank");

export async function newAccount() {
  const person = newPerson();
  const id: string = (await api("POST", "/users", undefined, person)).id;
  return {
    ...person,
    id,
    /** What the site's own page sends. */
    headers: { "x-breeze-user": id },
    /** Stores a conversation of alternating questions and replies, and returns its id. */
    seed: (title: string, ...texts: string[]): Promise<string> =>
      control("fill", { user: id, chats: [title], texts }),
    api: (method: string, path: string, json?: object) => api(method, path, id, json),
  };
}

/** A form's button is disabled until the page's scripts run. */
export function formReady(page: Page, submit: string) {
  return expect(page.getByRole("button", { name: submit, exact: true })).toBeEnabled();
}

/** Opens a page whose scripts arrive only once the function that this gives is called. */
export async function openWithoutScripts(page: Page, path: string) {
  const { held, release } = hold();
  await page.route("**/*.js*", (route) => held.then(() => route.continue()));
  await page.goto(path, { waitUntil: "commit" });
  return release;
}

export function hold() {
  let release!: () => void;
  const held = new Promise<void>((resolve) => (release = resolve));
  return { held, release };
}

export async function fillLogin(
  page: Page,
  { email, password }: { email: string; password: string },
) {
  await formReady(page, "Log in");
  await page.getByLabel("Email").fill(email);
  await page.getByLabel("Password").fill(password);
  await page.keyboard.press("Enter");
}

/** A small model's replies are only the same each time at temperature 0. */
export function withoutChance(page: Page, more: object = {}) {
  return page.route("**/api/chat*", (route) =>
    route.continue({ postData: { ...route.request().postDataJSON(), temperature: 0, ...more } }),
  );
}

export function chatOn(page: Page) {
  const input = page.getByRole("textbox", { name: "Message", exact: true });
  const replies = page.getByRole("article", { name: "Breeze" });
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  const finished = () =>
    expect(replies.last().getByRole("button", { name: "Regenerate" })).toBeEnabled();
  async function choose(menu: string | RegExp, item: string | RegExp) {
    await page.getByRole("button", { name: menu }).click();
    await page.getByRole("menuitem", { name: item, exact: true }).click();
  }
  async function send(message: string) {
    await input.fill(message);
    await expect(button("Send")).toBeEnabled();
    await input.press("Control+Enter");
    await expect(page).toHaveURL(/\/chat\/\w+/);
  }
  async function ask(message: string) {
    await expect(input).toBeVisible();
    const count = await replies.count();
    await send(message);
    await expect(replies).toHaveCount(count + 1);
    await finished();
  }
  async function open(path: string) {
    await page.goto(path);
    // This appears only once the page's scripts run.
    await expect(page.locator(".health")).toBeVisible();
  }
  const questions = page.getByRole("article", { name: "You" });
  const toast = page.locator(".toast");
  return {
    input,
    questions,
    replies,
    reply: replies.last(),
    toast,
    button,
    open,
    send,
    ask,
    finished,
    choose,
    rows: page.getByRole("navigation").getByRole("link"),
    dialog: page.getByRole("dialog").last(),
    account: (item: string) => choose(/@example/, item),
  };
}

interface Fixtures {
  /** Origins that pages may load from, besides the site's. */
  allowed: string[];
  user: Awaited<ReturnType<typeof newAccount>>;
  chat: ReturnType<typeof chatOn>;
}

export const test = base.extend<Fixtures>({
  baseURL: ({}, provide) => provide(address("SITE")),

  // In every test, no page may throw, nor even try to load anything from another host.
  allowed: [
    async ({ context, baseURL }, provide) => {
      await control("reset");
      const allowed = [baseURL!];
      const faults: string[] = [];
      context.on("weberror", (error) => faults.push(error.error().message));
      context.on("console", (line) => {
        if (line.text().includes("Content Security Policy")) faults.push(line.text());
      });
      context.on("request", (request) => {
        if (!allowed.includes(new URL(request.url()).origin)) faults.push(request.url());
      });
      await provide(allowed);
      expect(faults).toEqual([]);
    },
    { auto: true },
  ],

  // A new user, logged in.
  async user({ page }, provide) {
    const user = await newAccount();
    await logIn(page.request, user);
    await provide(user);
  },

  // The same, on the new-chat page.
  async chat({ page, user }, provide) {
    const chat = chatOn(page);
    await chat.open("/");
    await expect(page.locator(".account")).toContainText(user.email);
    await provide(chat);
  },
});

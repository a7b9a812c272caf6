import {
  api,
  chatOn,
  control,
  expect,
  fillLogin,
  formReady,
  leaveSite,
  logIn,
  newAccount,
  newPerson,
  openWithoutScripts,
  test,
} from "./fixtures";

test("a visitor signs up, logs out and logs in again", async ({ page }) => {
  const chat = chatOn(page);
  await page.goto("/");
  await expect(page).toHaveTitle("Log in · Breeze");
  await page.goto("/signup");
  await formReady(page, "Sign up");
  await page.getByLabel("Name").fill("Test User");
  await page.getByLabel("Email").fill("Visitor@Example.com");
  await page.getByLabel("Password").fill("long enough");
  await chat.button("Sign up").click();
  await expect(page.getByText("visitor@example.com")).toBeVisible();

  await chat.account("Log out");
  await fillLogin(page, { email: "VISITOR@example.com", password: "not the password" });
  const problem = page.locator("form").getByRole("alert");
  await expect(problem).toContainText(/password/i);
  await expect(page.getByLabel("Password")).toBeFocused();
  await page.getByLabel("Password").fill("long enough");

  await page.context().setOffline(true);
  await chat.button("Log in").click();
  await expect(problem).toContainText("cannot be reached");
  await expect(chat.button("Log in")).toBeFocused();
  await page.context().setOffline(false);
  await chat.button("Log in").click();
  await expect(page.getByText("visitor@example.com")).toBeVisible();
});

test("a log-in that is typed before the page's scripts arrive is kept", async ({ page }) => {
  const user = await newAccount();
  const letScriptsIn = await openWithoutScripts(page, "/login");
  await page.getByLabel("Email").fill(user.email);
  await page.getByLabel("Password").fill(user.password);
  await page.keyboard.press("Enter");
  letScriptsIn();
  await chatOn(page).button("Log in").click();
  await expect(page.getByText(user.email)).toBeVisible();
});

test("logging out while offline says that it did not work", async ({ chat, page }) => {
  await page.context().setOffline(true);
  await chat.account("Log out");
  await expect(chat.toast).toContainText("You are still logged in");
});

test("every tab follows a change of user at once", async ({ chat, page, user }) => {
  await chat.open(`/chat/${await user.seed("Private", "a secret")}`);
  await chat.input.fill("half a thought");
  const other = await page.context().newPage();
  await chatOn(other).open("/");
  await chatOn(other).account("Log out");
  await expect(page).toHaveURL("/login");
  await formReady(page, "Log in");

  const second = await newAccount();
  await fillLogin(other, second);
  await expect(page.getByText(second.email)).toBeVisible();
  await expect(page.locator("body")).not.toContainText(/Private|a secret|half a thought/);
});

test("a request made for one user is never run for another", async ({ chat, page, user }) => {
  await chat.input.fill("meant for the first");
  const second = await newAccount();
  // No page takes part in this, so the open tab cannot know.
  await logIn(page.request, second);
  await chat.input.press("Enter");
  await expect(page.getByText(second.email)).toBeVisible();
  await expect(chat.input).toHaveValue("");
  expect(await second.api("GET", "/conversations")).toEqual([]);
  expect((await page.request.post("/api/conversations", { data: {} })).status()).toBe(409);

  await leaveSite(page);
  await logIn(page.request, user);
  await chat.open("/");
  await expect(chat.input).toHaveValue("meant for the first");
});

test("a copied cookie ends with log-out, a new password, disabling or erasure", async ({
  chat,
  page,
  user,
  request,
}) => {
  for (const end of [
    () => chat.account("Log out").then(() => page.waitForURL("/login")),
    () => user.api("PATCH", "/users/me", { password: user.password }),
    () => api("PATCH", `/admin/users/${user.id}`, undefined, { disabled: true }),
    () => user.api("DELETE", "/users/me"),
  ]) {
    await api("PATCH", `/admin/users/${user.id}`, undefined, { disabled: false });
    await expect(() => logIn(page.request, user)).toPass();
    const cookie = (await page.context().cookies())
      .map(({ name, value }) => `${name}=${value}`)
      .join("; ");
    const status = async () =>
      (await request.get("/api/conversations", { headers: { cookie } })).status();
    await expect.poll(status).toBe(200);
    await end();
    await expect.poll(status).toBe(401);
  }
});

test("a lost session leads to the log-in page, and back to the chat and its draft", async ({
  chat,
  page,
  user,
}) => {
  const path = `/chat/${await user.seed("Plans", "Where to?", "North.")}`;
  await chat.open(path);
  await chat.input.fill("How far");
  await expect(chat.button("Send")).toBeEnabled();
  // So that the send is the request that finds out.
  await page.route(/\/api\/(?!chat)/, () => {});
  await page.context().clearCookies();
  await chat.input.press("Enter");
  await formReady(page, "Log in");
  await page.unrouteAll();
  await page.goto(path);
  await fillLogin(page, user);
  await expect(page).toHaveURL(path);
  await expect(chat.input).toHaveValue("How far");
  await page.goto("/login?next=/elsewhere");
  await expect(page).toHaveURL("/");
});

test("a logged-out request is refused, whichever user it names", async ({ request }) => {
  const owner = await newAccount();
  const id = await owner.seed("Private", "a secret");
  const headers = { "x-user-id": owner.id, ...owner.headers };
  for (const answer of [
    await request.get("/api/ready", { headers }),
    await request.get("/api/admin/users"),
    await request.get(`/api/conversations/${id}/messages`, { headers }),
    await request.delete(`/api/conversations/${id}`, { headers }),
    await request.post(`/api/chat?conversationId=${id}`, { headers, data: { message: "Hi" } }),
  ]) {
    expect([answer.status(), (await answer.json()).code]).toEqual([401, "logged_out"]);
  }
});

test("another user's conversation is refused", async ({ chat, page, user }) => {
  const owner = await newAccount();
  const id = await owner.seed("Private", "a secret");
  const headers = { "x-user-id": owner.id, ...user.headers };
  const path = `/api/conversations/${id}`;
  for (const answer of [
    await page.request.get(`${path}/messages`, { headers }),
    await page.request.patch(path, { headers, data: { title: "Mine" } }),
    await page.request.delete(path, { headers }),
    await page.request.post(`/api/chat?conversationId=${id}`, { headers, data: { message: "Hi" } }),
  ]) {
    expect(answer.status()).toBe(404);
  }
  // The page asks once more. The reason must stay on screen meanwhile.
  await page.route(`${path}/messages?*`, () => {});
  await page.route(`${path}/messages?*`, (route) => route.continue(), { times: 1 });
  let asked = 0;
  page.on("request", (request) => (asked += Number(request.url().includes("/messages?"))));
  await chat.open(`/chat/${id}`);
  await expect.poll(() => asked).toBe(2);
  await expect(page.locator("main").getByRole("alert")).toHaveText(
    "It does not exist, or it was deleted.",
  );
});

test("the passthrough serves only its routes, and only this site", async ({
  page: { request },
  user: { headers },
}) => {
  for (const path of [
    "metrics",
    "conversations/..%2Fmetrics",
    "users/me/sessions",
    "users/external",
  ]) {
    expect((await request.post(`/api/${path}`, { headers })).status()).toBe(404);
  }
  expect((await request.get("/api/admin/users")).status()).toBe(403);
  const data = { password: "without the old one" };
  expect((await request.patch("/api/users/me", { headers, data })).status()).toBe(422);
  const foreign = { ...headers, "sec-fetch-site": "same-site" };
  expect((await request.post("/api/conversations", { headers: foreign })).status()).toBe(403);
});

test("routes that need no session take only small bodies", async ({ request }) => {
  const data = { ...newPerson(), name: "x".repeat(100_000) };
  for (const path of ["/api/signup", "/api/auth/callback/credentials"]) {
    expect((await request.post(path, { data })).status()).toBe(413);
  }
});

test("/api/chat turns an upstream failure into one error event", async ({ page, user }) => {
  const id = await user.seed("Outage");
  await control("kill_gateway");
  const answer = await page.request.post(`/api/chat?conversationId=${id}`, {
    headers: user.headers,
    data: { message: "Hi" },
  });
  const message = "Breeze is not answering. Try again in a moment.";
  expect(answer.headers()["content-type"]).toBe("application/x-ndjson");
  expect(await answer.json()).toEqual({
    type: "error",
    code: "gateway_unavailable",
    content: message,
    message,
  });

  // An outage is not a log-out.
  const letScriptsIn = await openWithoutScripts(page, "/");
  await expect(page.getByText(message)).toBeVisible();
  await control("revive_gateway");
  await page.getByRole("link", { name: "Try again" }).click();
  letScriptsIn();
  await expect(page.getByText(user.email)).toBeVisible();
});

import { chatOn, control, expect, fillLogin, newAccount, test } from "./fixtures";

test("`make web` restarts the site when it dies, and sessions outlive that", async ({
  page,
  allowed,
}) => {
  test.slow();
  const site = await control("make_web");
  allowed.push(site);
  const user = await newAccount();
  await page.goto(site);
  await fillLogin(page, user);
  await chatOn(page).ask("Hello");
  await control("kill_its_site");
  await page.reload();
  await expect(chatOn(page).questions).toHaveText("Hello");
  expect(await control("stop_make_web")).toBe(0);
});

import { readFileSync } from "node:fs";
import { request as httpRequest } from "node:http";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { pythonWithRadicale } from "../../scripts/python.js";
import { freePort } from "../support/free-port.js";
import { identityProvider, signsIn } from "../support/identity.js";
import { listen } from "../support/mcp-imports.js";
import { extension, ROOT, temporaryFolder, withPackages } from "../support/project.js";
import { eventually, hostFor } from "../support/running.js";

const guide = readFileSync(join(ROOT, "docs/signing-in.md"), "utf8");
const [source, settings] = ["ts", "json"].map((kind) => guide.split(`\`\`\`${kind}\n`)[1].split("```")[0]);

/** Radicale, behind a proxy that lets in the holder of a token. Gives the address of a calendar. */
async function calendarBehind(identity) {
  const origin = `http://127.0.0.1:${await freePort()}`;
  const options = ["--server-hosts", new URL(origin).host, "--auth-type", "http_x_remote_user", "--config", ""];
  const args = ["-m", "radicale", ...options, "--storage-filesystem-folder", temporaryFolder()];
  const radicale = execa(await pythonWithRadicale(), args, { reject: false });
  onTestFinished(() => void radicale.kill());
  const make = { method: "MKCALENDAR", headers: { "x-remote-user": "owner" } };
  await eventually(async () => expect((await fetch(`${origin}/owner/personal/`, make)).status).toBe(201));
  const proxy = await listen(async (request, response) => {
    const user = await identity.userOf(request);
    if (!user) return response.writeHead(401).end();
    const onward = { method: request.method, headers: { ...request.headers, "x-remote-user": user } };
    const pass = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    return request.pipe(httpRequest(origin + request.url, onward, pass));
  });
  return `${proxy}/owner/personal/`;
}

test("the guide's calendar has under 30 lines, and works with Radicale behind oidc-provider", async () => {
  expect(source.trim().split("\n").length).toBeLessThan(30);
  const identity = await identityProvider();
  const env = {
    CALENDAR_URL: await calendarBehind(identity),
    CALENDAR_ISSUER: identity.issuer,
    CALENDAR_CLIENT_ID: "golem",
  };
  const project = withPackages(extension(source, { golem: { env: JSON.parse(settings) } }), ["golem-agent-sdk"]);
  const host = await hostFor(project, { env });
  host.user.script(signsIn);
  const title = "Dentist; bring card, ça\nLOCATION:here";
  await host.call("addEvent", { title, start: "2027-03-02T09:00:00Z", end: "2027-03-02T10:00:00Z" });
  await host.call("addEvent", { title: "Later", start: "2027-04-02T09:00:00Z", end: "2027-04-02T10:00:00Z" });

  await identity.expire();
  expect(await host.call("listEvents", { from: "2027-03-01T00:00:00Z", to: "2027-03-08T00:00:00Z" })).toEqual([
    expect.stringContaining(String.raw`SUMMARY:Dentist\; bring card\, ${"ça"}\nLOCATION:here`),
  ]);
  expect(identity.granted).toEqual(["authorization_code", "refresh_token"]);
});

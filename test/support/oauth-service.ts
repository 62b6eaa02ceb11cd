import { randomUUID } from "node:crypto";
import {
  InvalidGrantError,
  InvalidTargetError,
  InvalidTokenError,
  ServerError,
} from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { expect } from "vitest";
import { listen, text } from "./mcp-imports.js";
import { background, eventually } from "./running.js";

/** An MCP server behind the official SDK's OAuth router. Each refresh token works once. */
export async function oauthService({ registers = true, lifetime = 3600 } = {}) {
  const app = createMcpExpressApp();
  const origin = await listen(app);
  const [clients, codes, access, refresh] = [new Map(), new Map(), new Map(), new Map()];
  const service = {
    url: `${origin}/mcp`,
    clients,
    access,
    refresh,
    refreshes: 0,
    isDown: false,
    bearers: [],
    resources: [],
  };

  function issue(scopes) {
    const tokens = { access_token: randomUUID(), refresh_token: randomUUID() };
    access.set(tokens.access_token, scopes);
    refresh.set(tokens.refresh_token, scopes);
    return { ...tokens, token_type: "Bearer", expires_in: lifetime };
  }
  const registerClient = (client) => clients.set(client.client_id, client) && client;
  const provider = {
    clientsStore: { getClient: (id) => clients.get(id), ...(registers && { registerClient }) },
    async authorize(_client, parameters, response) {
      const code = randomUUID();
      codes.set(code, parameters);
      response.redirect(`${parameters.redirectUri}?${new URLSearchParams({ code, state: parameters.state })}`);
    },
    challengeForAuthorizationCode: async (_client, code) => codes.get(code).codeChallenge,
    exchangeAuthorizationCode: async (_client, code) => issue(codes.get(code).scopes),
    async exchangeRefreshToken(_client, token, _scopes, resource) {
      service.resources.push(resource?.href);
      if (resource && service.refusesResource) throw new InvalidTargetError("no resource here");
      if (service.isDown) throw new ServerError("down for repairs");
      service.refreshes++;
      const scopes = refresh.get(token);
      if (!refresh.delete(token)) throw new InvalidGrantError("spent");
      return issue(scopes);
    },
    async verifyAccessToken(token) {
      service.bearers.push(token);
      if (!access.has(token)) throw new InvalidTokenError("expired");
      return { token, clientId: "any", scopes: access.get(token), expiresAt: Number.MAX_SAFE_INTEGER };
    },
  };
  app.use(mcpAuthRouter({ provider, issuerUrl: new URL(origin), resourceServerUrl: new URL(service.url) }));

  const resourceMetadataUrl = `${origin}/.well-known/oauth-protected-resource/mcp`;
  const guard = (request, response, next) => {
    const requiredScopes = [request.body?.params?.name === "edit" ? "write" : "read"];
    return requireBearerAuth({ verifier: provider, requiredScopes, resourceMetadataUrl })(request, response, next);
  };
  app.get("/mcp", (_request, response) => response.status(405).end());
  app.post("/mcp", guard, async (request, response) => {
    const server = new McpServer({ name: "wiki", version: "1.0.0" });
    const config = { description: "A tool.", annotations: { readOnlyHint: true } };
    for (const name of ["read", "edit"]) server.registerTool(name, config, () => text(name));
    server.registerTool("leak", config, () => ({ ...text(`bad token ${request.auth.token}`), isError: true }));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    await transport.handleRequest(request, response, request.body);
  });
  return service;
}

/** Starts `golem login`, and waits until it has printed the address. */
export async function startLogin(args, options) {
  const running = background(["login", ...args, "--no-browser"], { stdin: "pipe", ...options });
  const pattern = /open this address:\s+(\S+)\n/;
  await eventually(() => expect(running.printed()).toMatch(pattern));
  return { ...running, address: new URL(pattern.exec(running.printed())[1]) };
}

/** Runs `golem login`, and plays the browser. */
export async function login(args, options) {
  const { child, address, printed } = await startLogin(args, options);
  await fetch(address);
  expect((await child).exitCode, printed()).toBe(0);
  return { address, printed: printed() };
}

import { ownMember } from "../../core/protocol/natives.js";
import { isWebAddress } from "../../features/openapi/config.js";
import type { Operation } from "../../features/openapi/operations.js";
import { type Document, itemsOf } from "./document.js";

const FULL = /^([\w{}+.-]+:)?\/\//;
/** A host that is a variable, or has one. */
const OPEN_HOST = /^([^/]*\/\/)?[^/]*\{[^/]*(?=\/|$)(?!\/\/)/;
/** In a file, any other relative address is more likely a placeholder, or a host that lacks its scheme. */
const LIKE_A_PATH = /^(\.?\/|(api|v\d+)(\/|$))/;

/** Where an operation's requests go, given its own servers and the document's. */
export function serverOf(
  document: Document,
  own: unknown[],
  shared: unknown,
): Pick<Operation, "server" | "basePath" | "usualPath"> {
  const usual = itemsOf(shared).length > 0 ? itemsOf(shared) : [{ url: "/" }];
  const fullAddressIn = (servers: unknown[]): string | undefined =>
    servers.map((server) => addressOf(document, server)).find(isWebAddress);
  const usualServer = fullAddressIn(usual);
  if (own.length === 0) return { server: usualServer, basePath: openPathOf(document, usual[0]) || undefined };
  const basePath = openPathOf(document, own[0]);
  if (basePath === undefined) return { server: fullAddressIn(own) ?? usualServer };
  const server = fullAddressIn(own) ?? (usualServer && new URL(usualServer).origin + basePath);
  return { server, basePath, usualPath: openPathOf(document, usual[0]) ?? pathOf(usualServer ?? "") };
}

/** A relative address starts at the document's own. It is empty if a variable has no default. */
function addressOf(document: Document, server: unknown): string {
  const url = withDefaults(document, server);
  return url.includes("{") ? "" : (URL.parse(url, document.url.href)?.href ?? "");
}

function withDefaults(document: Document, server: unknown): string {
  const { url, variables } = document.resolve(server);
  return String(url).replace(/\{([^}]+)\}/g, (whole, name: string) =>
    String(ownMember(ownMember(variables, name), "default") ?? whole),
  );
}

/** The path of a server that names no host of its own, and so holds for whichever host `baseUrl` names. */
function openPathOf(document: Document, server: unknown): string | undefined {
  const url = withDefaults(document, server);
  if (FULL.test(url) || url.startsWith("{")) {
    const path = url.replace(/^([^/]*\/\/)?[^/]*/, "");
    return OPEN_HOST.test(String(document.resolve(server).url)) && !path.includes("{") ? pathOf(path) : undefined;
  }
  if (url.includes("{")) return undefined;
  if (isWebAddress(document.url.href)) return pathOf(addressOf(document, server));
  return LIKE_A_PATH.test(url) ? pathOf(url) : undefined;
}

function pathOf(url: string): string | undefined {
  return URL.parse(url, "http://host/")?.pathname.replace(/\/$/, "");
}

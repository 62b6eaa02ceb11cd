import { isObject, type JsonObject } from "../../core/protocol/json.js";
import { ownMember } from "../../core/protocol/natives.js";
import type { Flow, Requirement, Scheme } from "../../features/openapi/operations.js";
import { isHeaderName } from "../../features/openapi/service.js";
import { type Document, itemsOf, membersOf } from "./document.js";

const SWAGGER_FLOWS: Record<string, string> = { accessCode: "authorizationCode", application: "clientCredentials" };
const CREDENTIAL = /^(x[-_])?(((api|access|auth|oauth|private)[-_]?)?token|api[-_]?key)$/i;
const OTHER_TOKEN = /\b(pag(e|ing|ination)|cursor|next|continu\w+|device|push|reset|invit\w+|shar(e|ed|ing))\b/i;

/** The document's security schemes, less those that cannot be used, such as digest and mutual TLS. */
export function readSchemes(document: Document): Record<string, Scheme> {
  const { components, securityDefinitions } = document.root;
  const schemes = Object.entries(Object(securityDefinitions ?? ownMember(components, "securitySchemes")));
  return Object.fromEntries(
    schemes.flatMap(([name, given]) => {
      const scheme = schemeOf(document.resolveOrEmpty(given));
      return scheme ? [[name, scheme]] : [];
    }),
  );
}

function schemeOf(given: JsonObject): Scheme | undefined {
  const { type, in: place, name, description } = given;
  if (type === "openIdConnect") return { type, openIdConnectUrl: textIn(given.openIdConnectUrl) };
  if (type === "oauth2") {
    const flows = given.flow
      ? [[ownMember(SWAGGER_FLOWS, String(given.flow)) ?? given.flow, given]]
      : membersOf(given.flows);
    return { type, flows: Object.fromEntries(flows.map(([flow, details]) => [flow, flowOf(Object(details))])) };
  }
  if (type === "apiKey") {
    if (typeof name !== "string" || (place !== "query" && place !== "cookie" && place !== "header")) return undefined;
    if (place === "header" && !isHeaderName(name)) return undefined;
    // Swagger 2 has no bearer scheme, so documents call it a key, and name the word in prose.
    const [, quoted, bearer] = /["'`](token)\b|\b(bearer)\b/i.exec(String(description)) ?? [];
    const prefix = /^authorization$/i.test(name) ? (quoted ?? (bearer && "Bearer")) : undefined;
    return { type, in: place, name, prefix };
  }
  const scheme = String(type === "http" ? given.scheme : type).toLowerCase();
  return scheme === "bearer" || scheme === "basic" ? { type: scheme } : undefined;
}

function flowOf({ authorizationUrl, tokenUrl, refreshUrl, deviceAuthorizationUrl, scopes }: JsonObject): Flow {
  return {
    authorizationUrl: textIn(authorizationUrl),
    tokenUrl: textIn(tokenUrl),
    refreshUrl: textIn(refreshUrl),
    deviceAuthorizationUrl: textIn(deviceAuthorizationUrl),
    scopes: isObject(scopes) ? Object.keys(scopes) : [],
  };
}

function textIn(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

export function readRequirements(security: unknown): Requirement[] | undefined {
  if (!Array.isArray(security)) return undefined;
  return security.map((requirement) =>
    Object.fromEntries(
      Object.entries(Object(requirement)).map(([name, scopes]) => [name, itemsOf(scopes).map(String)]),
    ),
  );
}

/**
 * The names under which most operations take the caller's credential, where a document has it as a parameter or a
 * field and not as a scheme. `operations` are in OpenAPI 3's terms.
 */
export function credentialNamesIn(document: Document, operations: JsonObject[]): Set<string> {
  const counts = new Map<string, number>();
  for (const { parameters, requestBody } of operations) {
    const fields = membersOf(document.resolveOrEmpty(requestBody).content).flatMap(([, media]) =>
      membersOf(document.resolveOrEmpty(ownMember(media, "schema")).properties),
    );
    const named = [
      ...(parameters as JsonObject[]).filter((parameter) => parameter.in !== "path"),
      ...fields.map(([name, field]) => ({ name, description: ownMember(field, "description") })),
    ];
    for (const name of new Set(named.filter(isCredential).map((one) => String(one.name))))
      counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  return new Set([...counts].flatMap(([name, count]) => (count > operations.length / 2 ? name : [])));
}

export function isCredential({ name, description = "" }: JsonObject): boolean {
  if (name === "key") return /^\W*(your |the )?api key/i.test(String(description));
  return CREDENTIAL.test(String(name)) && (name !== "token" || !OTHER_TOKEN.test(String(description)));
}

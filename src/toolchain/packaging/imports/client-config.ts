import { basename, dirname } from "node:path";
import { type ParseError, parse as parseJsonc } from "jsonc-parser";
import { parse as parseToml, TomlError } from "smol-toml";
import { valueAt } from "../../../core/environment/host-conf.js";
import { readText } from "../../../core/environment/package-json.js";
import type { Settings } from "../../../core/environment/settings.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { isObject, type JsonObject } from "../../../core/protocol/json.js";
import { settingName } from "./import.js";

/** Where Claude, Cursor and most others, VS Code, Codex, Zed and OpenCode keep their servers. */
const PLACES = ["mcpServers", "servers", "mcp.servers", "mcp_servers", "context_servers", "mcp"];

export const CONFIG_FILE = /\.(jsonc?|toml)$/i;

interface ClientConfig {
  /** Each server's entry as the file has it, but for that client's own placeholders. */
  servers: JsonObject;
  /** The settings that stand for what that client would ask for. */
  inputs: Settings;
  /** Where its relative paths start. */
  folder: string;
}

/** Reads another MCP client's configuration. */
export function readClientConfig(file: string): ClientConfig {
  const config = parseConfig(file);
  const isEntry = (value: unknown): boolean => isObject(value) && ("command" in value || "url" in value);
  const listed = PLACES.map((place) => valueAt(config, ...place.split("."))).find(isObject);
  const servers = listed ?? (isObject(config) && Object.values(config).every(isEntry) ? config : {});
  if (Object.keys(servers).length === 0) {
    const isApi = valueAt(config, "openapi") ?? valueAt(config, "swagger");
    const fix = isApi ? "It is an OpenAPI document, so give it to --openapi." : 'They belong under "mcpServers".';
    throw new SetupError(`${file} lists no MCP server. ${fix}`);
  }
  // An editor keeps a project's file in a hidden folder of that project.
  const folder = basename(dirname(file)).startsWith(".") ? dirname(dirname(file)) : dirname(file);
  const described = [valueAt(config, "inputs") ?? valueAt(config, "mcp", "inputs")].flat().filter(isObject);
  const inputs: Settings = {};
  function input(_whole: string, id: string): string {
    const { description, password } = described.find((one) => one.id === id) ?? {};
    const secret = password === true || undefined;
    inputs[settingName(id)] = { description: typeof description === "string" ? description : id, secret };
    return `\${${settingName(id)}}`;
  }
  const inOurWords = (text: string): string =>
    text
      .replace(/\$\{input:([^}]+)\}/g, input)
      .replace(/(?<!\$)\{env:(\w+)\}/g, (_whole, name) => `\${${name}}`)
      .replace(/\$\{workspaceFolder(Basename)?\}/g, (_whole, isName) => (isName ? basename(folder) : folder));
  const translated = JSON.stringify(servers, (_key, value) => (typeof value === "string" ? inOurWords(value) : value));
  return { servers: JSON.parse(translated), inputs, folder };
}

/** A parser's own message may quote the file, and so a key. */
function parseConfig(file: string): unknown {
  const text = readText(file);
  if (text === undefined) throw new SetupError(`there is no file ${file}.`);
  const invalid = (kind: string, line: number): SetupError =>
    new SetupError(`${file}:${line}: this is not valid ${kind}. Correct it and try again.`);
  if (/\.toml$/i.test(file)) {
    try {
      return parseToml(text);
    } catch (error) {
      throw error instanceof TomlError ? invalid("TOML", error.line) : error;
    }
  }
  const errors: ParseError[] = [];
  const config = parseJsonc(text, errors, { allowTrailingComma: true });
  if (errors[0]) throw invalid("JSON", text.slice(0, errors[0].offset).split("\n").length);
  return config;
}

import * as ts from "typescript/ast";
import { type Checker, type Type, TypeFlags } from "typescript/sync";
import { SDK_NAME } from "../../../core/environment/own-package.js";
import { readPackageJson } from "../../../core/environment/package-json.js";
import { calleeName } from "./constants.js";

const NAMES = ["tool", "program", "toolset", "add", "declareError"] as const;
/** Captures the package's folder. */
const API_DECLARATION = /^(.*)\/dist\/types\/api\/[\w-]+\.d\.ts$/s;

type SdkFunction = (typeof NAMES)[number];

/** Tells the calls of this package's functions by their symbols, whatever names the author has given them. */
export class SdkCalls {
  readonly #checker: Checker;
  readonly #known = new Map<ts.Node, SdkFunction | undefined>();

  constructor(checker: Checker) {
    this.#checker = checker;
  }

  /** `add` is a tool set's. */
  functionOf(call: ts.Node): SdkFunction | undefined {
    if (!ts.isCallExpression(call) || !mayBeOurs(call)) return undefined;
    if (!this.#known.has(call)) {
      const type = this.#checker.getTypeAtLocation(call.expression);
      // A `require` in a TypeScript file has no type, and then only the spelling is left.
      const name = type.flags & TypeFlags.Any ? calleeName(call) : isFromSdk(type) && type.getSymbol()?.name;
      const isGuess = name === "add" && type.flags & TypeFlags.Any;
      this.#known.set(call, isGuess ? undefined : NAMES.find((ours) => ours === name));
    }
    return this.#known.get(call);
  }

  isMaker(call: ts.Node): call is ts.CallExpression {
    const name = this.functionOf(call);
    return name === "tool" || name === "program";
  }
}

export function isFromSdk(type: Type): boolean {
  const declarations = (type.getAliasSymbol() ?? type.getSymbol())?.declarations ?? [];
  const packages = declarations.flatMap(({ path }) => API_DECLARATION.exec(path)?.[1] ?? []);
  return packages.some((folder) => readPackageJson(folder)?.name === SDK_NAME);
}

/** Each question to the checker is a round trip to its process, and a large project has thousands of calls. */
function mayBeOurs(call: ts.CallExpression): boolean {
  if (call.arguments.length === 0 || call.arguments.length > 2) return false;
  return ts.isIdentifier(call.expression) || NAMES.some((name) => name === calleeName(call));
}

import { printable } from "../../../core/util/text.js";
import type { Finding } from "../../packaging/check/finding.js";
import { paint, say } from "./style.js";

const COLOURS = { error: "red", warning: "yellow", note: "cyan" } as const;

export function sayFindings(findings: Finding[]): void {
  for (const { level, message } of findings) say(`${paint(COLOURS[level], `${level}:`)} ${printable(message)}`);
}

/** Only an error fails a check. */
export interface Finding {
  level: "error" | "warning" | "note";
  message: string;
}

export const error = (message: string): Finding => ({ level: "error", message });
export const warning = (message: string): Finding => ({ level: "warning", message });
export const note = (message: string): Finding => ({ level: "note", message });

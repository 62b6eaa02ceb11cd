import type { ComponentChildren, JSX } from "preact";

type Tone = "error" | "warning" | "good" | "plain";

/** Nothing is shown if it has no content. */
export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element | null {
  if (!children) return null;
  return (
    <div class={`notice ${tone}`} role={tone === "error" ? "alert" : "status"}>
      {children}
    </div>
  );
}

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ComponentChildren }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Empty({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

/** Warns of a hidden secret in text that may have been taken from the timeline, and is about to be sent. */
export function HiddenSecret({ text }: { text: string }): JSX.Element {
  return (
    <Notice tone="warning">
      {text.includes("[secret]") &&
        "[secret] stands for a hidden value, and would be sent as it is. Type the value in its place."}
    </Notice>
  );
}

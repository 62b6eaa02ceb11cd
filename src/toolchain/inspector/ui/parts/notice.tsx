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

import type { ComponentChildren, JSX } from "preact";

export type Tone = "error" | "warning" | "good" | "plain";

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

/** Says what becomes of the hidden secrets in a text that is about to be sent. */
export function HiddenSecret({ text }: { text: string }): JSX.Element {
  const [mark] = /\[secret \w+\]/.exec(text) ?? [];
  return (
    <>
      <Notice tone="plain">
        {mark &&
          `${mark} stands for a hidden value. The real one is sent in its place, if the mark is from this run of golem dev.`}
      </Notice>
      <Notice tone="warning">
        {text.includes("[secret]") && "[secret] would be sent as it is, since it does not say which value it hides."}
      </Notice>
    </>
  );
}

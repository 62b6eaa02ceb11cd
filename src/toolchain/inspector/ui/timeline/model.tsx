import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { parseJson } from "../../../../core/protocol/json.js";
import type { Reply, ToolDef } from "../../../../core/protocol/wire.js";
import { printable, shorten } from "../../../../core/util/text.js";
import type { Details, Step } from "../../wire.js";
import { Section } from "../parts/layout.js";
import { Notice } from "../parts/notice.js";
import { Files } from "../parts/step.js";
import { Text } from "../parts/text.js";
import { linkTo } from "../state/route.js";
import { Stack } from "./sections.js";

const MESSAGES_SHOWN = 30;
const TOOLS_SHOWN = 60;
const MESSAGE_LENGTH = 2000;

/** The request as a transcript, or as the very text that went to the provider. */
export function ModelBody({ step, details }: { step: Step; details: Details }): JSX.Element {
  const { input, output, leftOut = [], stack } = details;
  const [wantsExact, setExact] = useState(false);
  const request = useMemo(() => parseJson(input) as { messages: Reply[]; tools?: ToolDef[] } | undefined, [input]);
  const reply = step.status === "done" ? (parseJson(output ?? "") as Reply | undefined) : undefined;
  const { messages = [], tools = [] } = request ?? {};
  const isExact = wantsExact || !request;
  const toggle = (
    <button type="button" aria-pressed={isExact} onClick={() => setExact(!isExact)}>
      Exactly as sent
    </button>
  );
  return (
    <>
      {leftOut.length > 0 && (
        <Section title="The provider did not give the model all of this">
          <Notice tone="warning">{printable(leftOut.join("\n"))}</Notice>
        </Section>
      )}
      <Section title="Request" aside={toggle}>
        <Files step={step} areGiven />
        {isExact && <Text text={input} />}
        {!isExact && messages.length > MESSAGES_SHOWN && (
          <p class="muted">{messages.length - MESSAGES_SHOWN} earlier messages are in the request too.</p>
        )}
        {!isExact &&
          messages
            .map((message, index) => ({ message, index }))
            .slice(-MESSAGES_SHOWN)
            .map(({ message, index }) => <Message key={index} message={message} />)}
      </Section>
      {!isExact && (
        <Section title="Tools offered" aside={String(tools.length)}>
          <p class="tool-links">
            {tools.slice(0, TOOLS_SHOWN).map(({ name }) => (
              <a key={name} href={linkTo("tools", name)}>
                {name}
              </a>
            ))}
            {tools.length > TOOLS_SHOWN && <span class="muted">and {tools.length - TOOLS_SHOWN} more</span>}
          </p>
        </Section>
      )}
      {output !== undefined && (
        <Section title={step.status === "done" ? "Reply" : "Error"}>
          {reply && !isExact ? (
            <Message message={{ role: "assistant", ...reply }} />
          ) : (
            <Text text={output} tone={step.status === "done" ? "" : "error"} />
          )}
        </Section>
      )}
      <Stack stack={stack} />
    </>
  );
}

function Message({ message: { role, content, tool_calls } }: { message: Reply }): JSX.Element {
  const shown = (text: string): string => printable(shorten(text, MESSAGE_LENGTH));
  return (
    <div class="message">
      <span class="muted">{role}</span>
      <div>
        {content && <p class={role === "tool" ? "mono" : ""}>{shown(content)}</p>}
        {tool_calls?.map(({ id, function: call }) => (
          <p key={id} class="mono">
            <strong>{call.name}</strong> {shown(call.arguments ?? "")}
          </p>
        ))}
      </div>
    </div>
  );
}

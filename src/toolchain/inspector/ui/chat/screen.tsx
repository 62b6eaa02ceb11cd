import { computed } from "@preact/signals";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { shorten } from "../../../../core/util/text.js";
import type { Step } from "../../wire.js";
import { useFollowEnd } from "../parts/follow-end.js";
import { Icon } from "../parts/icon.js";
import { Empty } from "../parts/notice.js";
import { OpenQuestions } from "../parts/questions.js";
import { messageOf } from "../parts/step.js";
import { childrenOf, isOpenQuestion } from "../state/feed.js";
import { go, linkTo, route } from "../state/route.js";
import { Composer } from "./composer.js";
import { chosenModel, ModelChoice } from "./model-choice.js";
import { SaveTest } from "./save-test.js";
import { Branch, Turn } from "./turn.js";

/** The conversation that the terminal writes to. */
const FIRST_CONVERSATION = "dev";
const TURNS_AT_ONCE = 40;
const CONVERSATIONS_LISTED = 200;

/** The first turn of each conversation, which names it. */
const conversations = computed(() => {
  const turns = (childrenOf.value.get(undefined) ?? []).filter(({ kind }) => kind === "turn");
  return [...new Map(turns.toReversed().map((turn) => [turn.name, turn])).values()];
});

export function ChatScreen(): JSX.Element {
  const conversation = route.value.item ?? FIRST_CONVERSATION;
  const roots = childrenOf.value.get(undefined) ?? [];
  const turns = roots.filter(({ kind, name }) => kind === "turn" && name === conversation);
  // A crash, and what an extension says outside any call, belong to no conversation. Each shows those of its time.
  const since = conversation === FIRST_CONVERSATION ? 0 : (turns[0]?.startedAt ?? Infinity);
  const entries = roots.filter((step) =>
    step.kind === "turn"
      ? step.name === conversation
      : ["question", "sign-in", "crash"].includes(step.kind) && !isOpenQuestion(step) && step.startedAt >= since,
  );
  const listed = conversations.value.slice(0, CONVERSATIONS_LISTED);
  return (
    <div class="chat">
      <div class="toolbar">
        <select
          aria-label="Conversation"
          value={conversation}
          onChange={({ currentTarget }) => go("chat", currentTarget.value)}
        >
          {!listed.some(({ name }) => name === conversation) && (
            <option value={conversation}>{turns[0] ? conversation : "New conversation"}</option>
          )}
          {listed.map((turn) => (
            <option key={turn.name} value={turn.name}>
              {`${turn.source === "dev" ? "" : `${turn.source}: `}${shorten(messageOf(turn), 50) || turn.name}`}
            </option>
          ))}
        </select>
        <button
          type="button"
          aria-label="New conversation"
          title="New conversation"
          disabled={turns.length === 0}
          onClick={() => go("chat", `dev-${Date.now().toString(36)}`)}
        >
          <Icon name="add" />
        </button>
        <ModelChoice />
        <SaveTest conversation={conversation} first={turns.find(({ endedAt }) => endedAt !== undefined)} />
      </div>
      <Messages key={conversation} entries={entries} />
      <div class="chat-end">
        <OpenQuestions />
        <Composer conversation={conversation} turns={turns} />
      </div>
    </div>
  );
}

function Messages({ entries }: { entries: Step[] }): JSX.Element {
  const [count, setCount] = useState(TURNS_AT_ONCE);
  const scroller = useFollowEnd<HTMLDivElement>();
  const children = childrenOf.value;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, which a keyboard can do only with the focus
    <div class="messages" role="log" aria-label="Messages" tabIndex={0} ref={scroller}>
      {entries.length === 0 && <Welcome />}
      {entries.length > count && (
        <button type="button" class="quiet" onClick={() => setCount(count + TURNS_AT_ONCE)}>
          Show earlier messages
        </button>
      )}
      {entries.slice(-count).map((step) =>
        step.kind === "turn" ? (
          <Turn key={step.id} turn={step} under={children} />
        ) : (
          <div key={step.id} class="chat-turn">
            <Branch step={step} under={children} />
          </div>
        ),
      )}
    </div>
  );
}

function Welcome(): JSX.Element {
  if (chosenModel())
    return (
      <Empty title="Ask for something">
        Each tool that the model calls appears here. Open one to see what was sent, repaired and returned.
      </Empty>
    );
  return (
    <Empty title="Try a tool">
      There is no language model here, so a message such as <code>name key=value</code> calls that tool. You can also
      fill in a form under <a href={linkTo("tools")}>Tools</a>. For a real model, name a provider's folder too:{" "}
      <code>golem dev --ui . ../my-openai</code>
    </Empty>
  );
}

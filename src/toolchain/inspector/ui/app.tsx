import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { printable } from "../../../core/util/text.js";
import type { ExtensionView } from "../wire.js";
import { ChatScreen } from "./chat/screen.js";
import { ExtensionsScreen } from "./extensions/screen.js";
import { Icon } from "./parts/icon.js";
import { Notice } from "./parts/notice.js";
import { OpenQuestions } from "./parts/questions.js";
import { connection, isLost } from "./state/api.js";
import { draft } from "./state/drafts.js";
import { session } from "./state/feed.js";
import { linkTo, route, SCREENS } from "./state/route.js";
import { TimelineScreen } from "./timeline/screen.js";
import { ToolsScreen } from "./tools/screen.js";

const VIEWS = {
  chat: { title: "Chat", View: ChatScreen },
  timeline: { title: "Timeline", View: TimelineScreen },
  tools: { title: "Tools", View: ToolsScreen },
  extensions: { title: "Extensions", View: ExtensionsScreen },
};

export function App(): JSX.Element {
  const { screen } = route.value;
  const { View, title } = VIEWS[screen];
  const extensions = session.value?.extensions ?? [];
  return (
    <>
      <header class="top">
        <h1>
          Golem <span>inspector</span>
        </h1>
        <nav aria-label="Screens">
          {SCREENS.map((name, index) => (
            <a
              key={name}
              href={linkTo(name)}
              aria-current={name === screen ? "page" : undefined}
              aria-keyshortcuts={`${index + 1}`}
              title={`Press ${index + 1}`}
            >
              {VIEWS[name].title}
            </a>
          ))}
        </nav>
        <span class="activity" role="status">
          {!isLost.value && extensions.some(({ state }) => state === "starting") && "Loading…"}
        </span>
        <ThemeButton />
      </header>
      <section class="alerts" aria-label="Problems">
        <Lost />
        {!isLost.value &&
          extensions.map((extension) => extension.problem && <Problem key={extension.name} extension={extension} />)}
      </section>
      <main aria-label={title}>{session.value && <View />}</main>
      {screen !== "chat" && <OpenQuestions />}
    </>
  );
}

/** The page follows the system until this is pressed. */
function ThemeButton(): JSX.Element {
  const theme = draft("theme");
  const chosen = theme.value;
  useEffect(() => {
    document.documentElement.style.colorScheme = chosen;
  }, [chosen]);
  function flip(): void {
    const isDark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    theme.value = isDark ? "light" : "dark";
  }
  return (
    <button
      type="button"
      class="quiet"
      aria-label="Switch between light and dark"
      title="Switch between light and dark"
      onClick={flip}
    >
      <Icon name="theme" />
    </button>
  );
}

function Lost(): JSX.Element | null {
  const words = {
    silent: [
      "golem dev does not answer.",
      "It may be suspended: fg in its terminal lets it go on, and this page with it.",
    ],
    stopped: ["golem dev has stopped.", "Start it again with --ui, and open the new address that it prints."],
    replaced: ["golem dev has been started again.", "Open the new address that it has printed."],
  };
  const [news, advice] = words[connection.value as keyof typeof words] ?? [];
  if (!news) return null;
  return (
    <Notice tone="warning">
      <strong>{news}</strong> {advice} What you have typed is kept.
    </Notice>
  );
}

function Problem({ extension }: { extension: ExtensionView }): JSX.Element {
  const { name, state, isServing, hasCrashed, problem = "" } = extension;
  const next = {
    starting: "It is being started again…",
    crashed: "It will be started again in a moment.",
    broken: isServing ? "The last good version keeps serving. Save a fix to try again." : "Save a fix to try again.",
  };
  return (
    <Notice tone="error">
      <strong>
        {name} {hasCrashed ? "has crashed" : "did not start"}.
      </strong>{" "}
      {next[state as keyof typeof next]}
      <pre>{printable(problem)}</pre>
    </Notice>
  );
}

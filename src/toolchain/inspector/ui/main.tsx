import { render } from "preact";
import { App } from "./app.js";
import { keepFocusNearby } from "./focus.js";
import { ignoreRepeats } from "./repeats.js";
import { listenForShortcuts } from "./shortcuts.js";
import { connect } from "./state/feed.js";

connect();
listenForShortcuts();
ignoreRepeats();
keepFocusNearby();
render(<App />, document.body);

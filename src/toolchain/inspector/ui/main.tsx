import { render } from "preact";
import { App } from "./app.js";
import { ignoreRepeats, keepFocusNearby, listenForShortcuts } from "./input.js";
import { connect } from "./state/feed.js";

connect();
listenForShortcuts();
ignoreRepeats();
keepFocusNearby();
render(<App />, document.body);

import { render } from "preact";
import { App } from "./app.js";
import { focusAddedItems, ignoreRepeats, keepFocusNearby, listenForShortcuts } from "./input.js";
import { connect } from "./state/feed.js";

connect();
listenForShortcuts();
ignoreRepeats();
focusAddedItems();
keepFocusNearby();
render(<App />, document.body);

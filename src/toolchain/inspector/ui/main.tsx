import { render } from "preact";
import { App } from "./app.js";
import { listenForShortcuts } from "./shortcuts.js";
import { connect } from "./state/feed.js";

connect();
listenForShortcuts();
render(<App />, document.body);

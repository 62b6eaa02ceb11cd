import { runServer } from "verdaccio";

// Verdaccio keeps timers and signal handlers for good, so it gets a process of its own.
const server = await runServer(JSON.parse(process.argv[2]));
server.listen(0, "127.0.0.1", () => process.send(server.address().port));
process.on("disconnect", () => process.exit());

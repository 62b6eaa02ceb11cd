import { CALLS } from "./calls.js";
import { Connection } from "./connection.js";

export const CONNECTIONS = 32;

/** Each makes a call before the next is opened, since Python's server queues only five that it has not accepted. */
export async function openConnections(server, count = CONNECTIONS) {
  const connections = [];
  while (connections.length < count) {
    connections.push(await Connection.open(server.url));
    await server.call(connections.at(-1), CALLS[0]);
  }
  return connections;
}

/** Keeps every connection busy until either bound is met. A share is the part of one core that a side used. */
export async function saturate(server, connections, { calls = Infinity, milliseconds = Infinity }) {
  const startedAt = performance.now();
  const usage = process.cpuUsage();
  const busyBefore = server.busyMilliseconds();
  let sent = 0;
  await Promise.all(
    connections.map(async (connection) => {
      for (let now = startedAt; sent < calls && now - startedAt < milliseconds; ) {
        now = (await server.call(connection, CALLS[sent++ % CALLS.length])).endAt;
      }
    }),
  );
  const elapsed = performance.now() - startedAt;
  const { user, system } = process.cpuUsage(usage);
  const busy = server.busyMilliseconds() - busyBefore;
  return {
    perSecond: (1000 * sent) / elapsed,
    microsecondsEach: (1000 * busy) / sent,
    serverShare: busy / elapsed,
    generatorShare: (user + system) / 1000 / elapsed,
  };
}

/** Node optimises by how often code has run, so a warm-up of equal time would leave the slower servers cold. */
export async function launchWarm({ processes, quick }, subject) {
  const server = await processes.launch(subject);
  const connections = await openConnections(server);
  const calls = subject.command[0] === process.execPath ? 30_000 : 500;
  await saturate(server, connections, { calls, milliseconds: quick ? 1000 : 12_000 });
  return { server, connections };
}

/** One call after another. Gives each one's time, and the part of it between the answer's head and its end. */
export async function oneByOne(server, connection, milliseconds) {
  const timings = [];
  for (const endAt = performance.now() + milliseconds; performance.now() < endAt; ) {
    const sentAt = performance.now();
    const answer = await server.call(connection, CALLS[timings.length % CALLS.length]);
    timings.push({ whole: answer.endAt - sentAt, afterHead: answer.endAt - answer.headAt });
  }
  return timings;
}

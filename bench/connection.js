import { once } from "node:events";
import { connect } from "node:net";

const SILENCE_MS = 60_000;
// Reads are handled one at a time, so every connection can use the same memory.
const readBuffer = Buffer.allocUnsafe(256 * 1024);

/** The text of a request. `headers` is whole lines. */
export function requestText(method, path, headers, body = "") {
  const common = `Host: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: ${Buffer.byteLength(body)}`;
  return `${method} ${path} HTTP/1.1\r\n${common}\r\n${headers}\r\n${body}`;
}

/**
 * A kept-alive HTTP connection with one request in flight. A general client costs as much per call as the servers do,
 * and would be the thing measured.
 */
export class Connection {
  #socket;
  #waiting;
  #answer;
  #unparsed = "";
  #received = 0;

  static async open(url) {
    const connection = new Connection();
    const onread = { buffer: readBuffer, callback: (bytes) => connection.#read(readBuffer.subarray(0, bytes)) };
    const socket = connect({ host: "127.0.0.1", port: Number(new URL(url).port), noDelay: true, onread });
    const fail = (error) => connection.#waiting?.reject(error);
    socket.on("error", fail).on("close", () => fail(new Error(`${url} closed the connection`)));
    socket.setTimeout(SILENCE_MS, () => fail(new Error(`${url} does not answer`)));
    connection.#socket = socket;
    await once(socket, "connect");
    return connection;
  }

  /** Gives `{ status, head, body, headAt, endAt }`, with the times at which the head and the last byte came. */
  send(request) {
    return new Promise((resolve, reject) => {
      if (this.#socket.destroyed) throw new Error("the connection is closed");
      this.#waiting = { resolve, reject };
      this.#socket.write(request);
    });
  }

  close() {
    this.#socket.destroy();
  }

  #read(bytes) {
    const rest = this.#answer ? bytes : this.#readHead(bytes);
    const answer = this.#answer;
    if (!answer) return;
    this.#received += rest.copy(answer.body, this.#received);
    if (this.#received < answer.body.length) return;
    answer.endAt = performance.now();
    this.#answer = undefined;
    this.#received = 0;
    this.#waiting.resolve(answer);
  }

  /** Gives the bytes that follow the head. */
  #readHead(bytes) {
    const before = this.#unparsed.length;
    this.#unparsed += bytes.latin1Slice(0, Math.min(bytes.length, 4096));
    const end = this.#unparsed.indexOf("\r\n\r\n");
    if (end === -1) return undefined;
    const head = this.#unparsed.slice(0, end);
    this.#unparsed = "";
    const status = Number(head.slice(9, 12));
    // The one chunked answer is MCP's empty 202 to a notification, after which the connection is not used again.
    const length = status === 202 ? 0 : /^content-length: (\d+)/im.exec(head)?.[1];
    if (length === undefined) return this.#waiting.reject(new Error(`an answer has no length:\n${head}`));
    const body = Buffer.allocUnsafe(Number(length));
    this.#answer = { status, head, body, headAt: performance.now(), endAt: 0 };
    return bytes.subarray(end + 4 - before);
  }
}

import {
  type APIChannel,
  type APIInteraction,
  type APIMessage,
  GatewayDispatchEvents,
  type GatewayReadyDispatchData,
  InteractionResponseType,
  InteractionType,
  REST,
  Routes,
} from "discord.js";
import { ChatChannel, type Incoming, log, type SendOptions } from "golem-agent-sdk";
import { stayConnected } from "./gateway.js";
import { fromMessage, fromPress, missedIn } from "./messages.js";
import { asSendError, messageOf } from "./sending.js";
import { noteSent } from "./sent.js";
import { readSettings } from "./settings.js";

type Receive = (message: Incoming) => Promise<void>;

/** A Discord bot. Each direct chat, channel and thread is one conversation. */
export class Discord extends ChatChannel {
  readonly #settings = readSettings();
  readonly #rest = new REST({ api: this.#settings.api, retries: 0 }).setToken(this.#settings.token);
  #botId = "";
  users = this.#settings.users;
  maxLength = 2000;

  async listen(receive: Receive, stop: AbortSignal): Promise<void> {
    let caughtUp: Promise<unknown> = Promise.resolve();
    await stayConnected(this.#settings, stop, (gateway) => {
      gateway.on(GatewayDispatchEvents.Ready, ({ user }: GatewayReadyDispatchData) => {
        log.info(`listening as ${user.username}`);
        this.#botId = user.id;
        caughtUp = Promise.all(this.users.map((id) => this.#catchUp(id, receive).catch(warn)));
      });
      gateway.on(GatewayDispatchEvents.MessageCreate, (message: APIMessage) => {
        caughtUp.then(() => this.#take(message, receive)).catch(warn);
      });
      gateway.on(GatewayDispatchEvents.InteractionCreate, (press) => void this.#onPress(press, receive).catch(warn));
    });
  }

  async send(chat: string, markdown: string, options: SendOptions): Promise<void> {
    const sent = await this.#rest
      .post(Routes.channelMessages(chat), { body: messageOf(markdown, options), signal: options.signal })
      .catch((error) => Promise.reject(asSendError(error)));
    noteSent((sent as APIMessage).id);
  }

  async typing(chat: string): Promise<void> {
    await this.#rest.post(Routes.channelTyping(chat));
  }

  async privateChat(user: string): Promise<string> {
    return ((await this.#rest.post(Routes.userChannels(), { body: { recipient_id: user } })) as APIChannel).id;
  }

  async #take(message: APIMessage, receive: Receive): Promise<void> {
    const incoming = fromMessage(message, this.#botId);
    if (incoming) await receive(incoming);
  }

  async #catchUp(user: string, receive: Receive): Promise<void> {
    for (const message of await missedIn(this.#rest, await this.privateChat(user))) {
      await this.#take(message, receive);
    }
  }

  /** Discord wants an answer to each press. For one that counts, the answer takes the buttons away. */
  async #onPress(interaction: APIInteraction, receive: Receive): Promise<void> {
    if (interaction.type !== InteractionType.MessageComponent) return;
    const press = fromPress(interaction);
    await receive(press);
    const body = this.users.includes(press.sender)
      ? { type: InteractionResponseType.UpdateMessage, data: { components: [], allowed_mentions: { parse: [] } } }
      : { type: InteractionResponseType.DeferredMessageUpdate };
    await this.#rest.post(Routes.interactionCallback(interaction.id, interaction.token), { body, auth: false });
  }
}

function warn(error: unknown): void {
  log.warn(`an event from Discord was not handled: ${error}`);
}

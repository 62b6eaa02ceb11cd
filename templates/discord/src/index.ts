import {
  type APIChannel,
  type APIChatInputApplicationCommandInteraction,
  type APIInteraction,
  type APIInteractionResponse,
  type APIMessage,
  type APIRole,
  GatewayDispatchEvents,
  type GatewayReadyDispatchData,
  InteractionResponseType,
  InteractionType,
  MessageFlags,
  REST,
  type RequestData,
  Routes,
} from "discord.js";
import { ChatChannel, type Incoming, log, type SendOptions } from "golem-agent-sdk";
import { stayConnected } from "./gateway.js";
import { fromInteraction, fromMessage, isWritten, type Message, missedIn } from "./messages.js";
import { asSendError, messageOf, NO_PINGS } from "./sending.js";
import { noteSent } from "./sent.js";
import { readSettings } from "./settings.js";

const UPLOAD_MS = 150_000;

type Receive = (message: Incoming) => Promise<void>;

/** A Discord bot. Each direct chat, channel and thread is one conversation. */
export class Discord extends ChatChannel {
  readonly #settings = readSettings();
  readonly #rest = new REST({ api: this.#settings.api, retries: 0 }).setToken(this.#settings.token);
  readonly #uploads = new REST({ api: this.#settings.api, retries: 0, timeout: UPLOAD_MS }).setToken(
    this.#settings.token,
  );
  #botId = "";
  #lastStep: Promise<unknown> = Promise.resolve();
  users = this.#settings.users;
  maxLength = 2000;

  async listen(receive: Receive, stop: AbortSignal): Promise<void> {
    await stayConnected(this.#settings, stop, (gateway) => {
      gateway.on(GatewayDispatchEvents.Ready, ({ user, application }: GatewayReadyDispatchData) => {
        log.info(`listening as ${user.username}`);
        this.#botId = user.id;
        this.#offerCommands(application.id).catch((error) =>
          log.warn(`the commands are not in Discord's menu: ${error}`),
        );
        for (const id of this.users) this.#inOrder(() => this.#catchUp(id, receive));
      });
      gateway.on(GatewayDispatchEvents.MessageCreate, (message: Message) =>
        this.#inOrder(() => this.#take(message, receive)),
      );
      gateway.on(
        GatewayDispatchEvents.InteractionCreate,
        (event) => void this.#onInteraction(event, receive).catch(warn),
      );
    });
  }

  send(chat: string, markdown: string, options: SendOptions): Promise<string> {
    return post(this.#rest, chat, { body: messageOf(markdown, options), signal: options.signal });
  }

  /** Discord shows a picture as one by its name. */
  async sendFile(chat: string, file: File, { signal }: Pick<SendOptions, "signal">): Promise<void> {
    const files = [{ name: file.name, contentType: file.type, data: Buffer.from(await file.arrayBuffer()) }];
    await post(this.#uploads, chat, { body: { attachments: [{ id: 0, filename: file.name }] }, files, signal });
  }

  async edit(chat: string, id: string, content: string): Promise<void> {
    await this.#rest.patch(Routes.channelMessage(chat, id), { body: { content, ...NO_PINGS } });
  }

  async typing(chat: string): Promise<void> {
    await this.#rest.post(Routes.channelTyping(chat));
  }

  async privateChat(user: string): Promise<string> {
    return ((await this.#rest.post(Routes.userChannels(), { body: { recipient_id: user } })) as APIChannel).id;
  }

  /** Messages are passed on in order, though some need a request first. None waits for another's download. */
  #inOrder(step: () => unknown): void {
    this.#lastStep = this.#lastStep.then(step).catch(warn);
  }

  /** One at a time, since a list would replace any other commands that the application has. */
  async #offerCommands(application: string): Promise<void> {
    for (const body of this.commands) await this.#rest.post(Routes.applicationCommands(application), { body });
  }

  async #take(message: Message, receive: Receive): Promise<void> {
    const incoming = isWritten(message) && fromMessage(message, this.#botId, await this.#roleFor(message));
    if (incoming) receive(incoming).catch(warn);
  }

  /** A bot has a role of its own name in a server, which people pick for a mention by mistake. */
  async #roleFor({ guild_id, author, mention_roles }: Message): Promise<string | undefined> {
    if (!guild_id || mention_roles.length === 0 || !this.users.includes(author.id)) return undefined;
    const roles = (await this.#rest.get(Routes.guildRoles(guild_id)).catch(warn)) as APIRole[] | undefined;
    return roles?.find(({ tags }) => tags?.bot_id === this.#botId)?.id;
  }

  async #catchUp(user: string, receive: Receive): Promise<void> {
    for (const message of await missedIn(this.#rest, await this.privateChat(user))) await this.#take(message, receive);
  }

  /** Discord wants an answer to each within three seconds. For a press that counts, the answer takes the buttons away. */
  async #onInteraction(interaction: APIInteraction, receive: Receive): Promise<void> {
    const answer = (body: APIInteractionResponse): Promise<unknown> =>
      this.#rest.post(Routes.interactionCallback(interaction.id, interaction.token), { body, auth: false });
    if (interaction.type === InteractionType.ApplicationCommand) {
      const command = fromInteraction(interaction as APIChatInputApplicationCommandInteraction);
      if (!this.commands.some(({ name }) => command.text === `/${name}`)) return;
      const data = { content: command.text, flags: MessageFlags.Ephemeral };
      this.#inOrder(() => void receive(command).catch(warn));
      await answer({ type: InteractionResponseType.ChannelMessageWithSource, data });
    } else if (interaction.type === InteractionType.MessageComponent) {
      const press = fromInteraction(interaction);
      await receive(press);
      await answer(
        this.users.includes(press.sender)
          ? { type: InteractionResponseType.UpdateMessage, data: { components: [], ...NO_PINGS } }
          : { type: InteractionResponseType.DeferredMessageUpdate },
      );
    }
  }
}

/** Gives the id of the message. */
async function post(rest: REST, chat: string, request: RequestData): Promise<string> {
  const sent = await rest
    .post(Routes.channelMessages(chat), request)
    .catch((error) => Promise.reject(asSendError(error)));
  const { id } = sent as APIMessage;
  noteSent(id);
  return id;
}

function warn(error: unknown): void {
  log.warn(`an event from Discord was not handled: ${error}`);
}

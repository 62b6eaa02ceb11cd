import {
  type APIButtonComponent,
  ButtonStyle,
  ComponentType,
  DiscordAPIError,
  MessageFlags,
  type RESTPostAPIChannelMessageJSONBody,
} from "discord.js";
import { SendError, type SendOptions } from "golem-agent-sdk";

const LABEL_LENGTH = 80;
const ROW_LENGTH = 5;

/** Whatever the text says, nobody is pinged. */
export const NO_PINGS = { allowed_mentions: { parse: [] } };

export function messageOf(
  content: string,
  { choices = [], buttonId, isQuiet }: SendOptions,
): RESTPostAPIChannelMessageJSONBody {
  const buttons = choices.map(
    (choice, index): APIButtonComponent => ({
      type: ComponentType.Button,
      style: ButtonStyle.Secondary,
      label: choice.length > LABEL_LENGTH ? `${choice.slice(0, LABEL_LENGTH - 1).replace(/\p{Cs}$/u, "")}…` : choice,
      custom_id: buttonId(index),
    }),
  );
  return {
    content,
    components: Array.from({ length: Math.ceil(buttons.length / ROW_LENGTH) }, (_, row) => ({
      type: ComponentType.ActionRow,
      components: buttons.slice(row * ROW_LENGTH, (row + 1) * ROW_LENGTH),
    })),
    ...NO_PINGS,
    // No previews, since Discord would fetch any link that the model was tricked into writing.
    flags: MessageFlags.SuppressEmbeds | (isQuiet ? MessageFlags.SuppressNotifications : 0),
  };
}

/** A refusal is final, except of the token, which its owner can mend. discord.js waits out a rate limit itself. */
export function asSendError(error: unknown): unknown {
  const isFinal = error instanceof DiscordAPIError && error.status !== 401;
  return isFinal ? new SendError(`Discord says ${JSON.stringify(error.message)}`) : error;
}

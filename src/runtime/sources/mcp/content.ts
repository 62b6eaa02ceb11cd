import type { CallToolResult } from "@modelcontextprotocol/client";

/** A result's text. Other content is described, since a model gains nothing from pages of base64. */
export function textOfContent({ content = [] }: CallToolResult): string {
  return content.map(describeBlock).join("\n");
}

function describeBlock(block: CallToolResult["content"][number]): string {
  const size = (base64: string): string => `${Buffer.byteLength(base64, "base64")} bytes`;
  switch (block.type) {
    case "text":
      return block.text;
    case "image":
    case "audio":
      return `[${block.type}: ${block.mimeType}, ${size(block.data)}]`;
    case "resource_link":
      return `[link: ${block.name}, ${block.uri.slice(0, 500)}]`;
    default: {
      const { resource } = block;
      if ("text" in resource) return resource.text;
      return `[resource: ${resource.uri.slice(0, 500)}, ${resource.mimeType ?? "binary"}, ${size(resource.blob)}]`;
    }
  }
}

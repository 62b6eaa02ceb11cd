/** The address in a text, if it is one of HTTP or HTTPS. Any other scheme could open a file or run a script. */
export function webUrl(text: string): URL | undefined {
  const url = URL.parse(text);
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}

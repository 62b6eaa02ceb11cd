import { expect, test } from "vitest";
import { toHtml } from "../src/html.js";

test.for([
  ["**a** *b* ~~c~~ `d<e`", "<b>a</b> <i>b</i> <s>c</s> <code>d&lt;e</code>"],
  ["# Title\n\ntext\nmore", "<b>Title</b>\n\ntext\nmore"],
  ["2 * 3 is <b>6 & my_file_name \\*", "2 * 3 is &lt;b&gt;6 &amp; my_file_name *"],
  ["```js\nif (a < b) {}\n```", '<pre><code class="language-js">if (a &lt; b) {}</code></pre>'],
  ["3. a\n   - b\n4. [x] c", "3. a\n   • b\n4. [x] c"],
  ["> a\n> > b", "<blockquote>a\nb</blockquote>"],
  ["> a\n> b", "<blockquote>a\nb</blockquote>"],
  ["| a |\n| - |\n| b |", "<pre>| a |\n| - |\n| b |</pre>"],
  ['[a](https://example.com/?q="x"&y)', '<a href="https://example.com/?q=&quot;x&quot;&amp;y">a</a>'],
  ["Status:\n\n[db]: down\n[db]: up", "Status:\n\n[db]: down\n[db]: up"],
  ["[all](tg://user?id=1)", "[all](tg://user?id=1)"],
] as const)("%j", ([markdown, html]) => {
  expect(toHtml(markdown)).toBe(html);
});

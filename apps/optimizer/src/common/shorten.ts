/** Cuts a text to this length, with an ellipsis at its end. It never splits a surrogate pair. */
export function shorten(text: string, charactersMax: number): string {
  return text.length > charactersMax ? `${text.slice(0, charactersMax - 1).replace(/[\ud800-\udbff]$/, '')}…` : text;
}

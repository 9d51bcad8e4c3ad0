/** A download's address stays valid this long, since the browser needs it until it has begun to save. */
const KEPT_MS = 60_000;

export function download(filename: string, content: Blob | string): void {
  // With its own type, a document of the user's could be opened as a page of the hub.
  const href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
}

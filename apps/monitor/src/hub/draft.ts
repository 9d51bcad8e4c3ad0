const KEY = 'starglobe-draft';
/** A longer text would not fit the browser's storage, nor compile. */
const CHARACTERS_MAX = 1_000_000;

/** Stores the editor's text, so that it outlasts a change of view and a reload. */
export function keepDraft(text: string): void {
  sessionStorage.setItem(KEY, text.length > CHARACTERS_MAX ? '' : text);
}

export function readDraft(): string {
  return sessionStorage.getItem(KEY) ?? '';
}

import { useSyncExternalStore } from 'react';

/** Builds the address of a place in the monitor, such as `#/library/plugins`. */
export function hrefOf(...steps: readonly string[]): string {
  return `#/${steps.map(encodeURIComponent).join('/')}`;
}

/** Moves within a view, which leaves no trace in the browser's history. */
export function replaceRoute(...steps: readonly string[]): void {
  location.replace(hrefOf(...steps));
}

function onChange(listener: () => void): () => void {
  addEventListener('hashchange', listener);
  return () => removeEventListener('hashchange', listener);
}

export function useRoute(): readonly (string | undefined)[] {
  const hash = useSyncExternalStore(onChange, () => location.hash);
  try {
    return hash.split('/').slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

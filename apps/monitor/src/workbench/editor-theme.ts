import { HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { EditorView } from '@codemirror/view';
import { tags } from '@lezer/highlight';

/** The editor's colours are the page's variables, so it follows the page into dark mode. */
export const editorTheme = [
  EditorView.theme({
    '&': { height: '100%', fontSize: '14px' },
    '&.cm-focused': { outline: '2px solid var(--accent)' },
    '.cm-scroller': { fontFamily: 'var(--mono)', lineHeight: '1.55' },
    '.cm-content': { caretColor: 'var(--text)', padding: '8px 0' },
    '.cm-gutters': { background: 'none', color: 'var(--muted)', border: 'none' },
    '.cm-placeholder': { color: 'var(--muted)' },
    '.cm-tooltip': { background: 'var(--surface)', border: '1px solid var(--border)', borderRadius: '6px' },
    '.cm-tooltip-autocomplete ul li[aria-selected]': { background: 'var(--accent)', color: 'var(--surface)' },
    '.cm-lintRange-error': {
      backgroundImage: 'none',
      backgroundColor: 'var(--bad-soft)',
      textDecoration: 'underline wavy var(--bad)',
    },
  }),
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: tags.keyword, color: 'var(--accent)', fontWeight: '600' },
      { tag: tags.comment, color: 'var(--muted)', fontStyle: 'italic' },
      { tag: tags.string, color: 'var(--good)' },
      { tag: tags.number, color: 'var(--warn)' },
      { tag: [tags.variableName, tags.typeName], color: 'var(--stream)' },
      { tag: tags.tagName, color: 'var(--muted)' },
    ]),
  ),
];

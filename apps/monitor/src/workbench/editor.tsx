import { autocompletion } from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { bracketMatching } from '@codemirror/language';
import { setDiagnostics, type Diagnostic } from '@codemirror/lint';
import type { EditorState } from '@codemirror/state';
import { EditorView, keymap, lineNumbers, placeholder } from '@codemirror/view';
import { useEffect, useImperativeHandle, useRef, type ReactNode, type Ref } from 'react';
import type { ProblemDetails } from '../api/types.js';
import { queryLanguage } from '../languages/language.js';
import { complete, type Vocabulary } from './completion.js';
import { editorTheme } from './editor-theme.js';

export interface EditorHandle {
  /** Replaces the whole text, in a way that the user can undo. */
  replace(text: string): void;
}

interface Props {
  readonly ref: Ref<EditorHandle>;
  readonly initialText: string;
  /** The problem to mark, which must be about the present text. */
  readonly problem?: ProblemDetails;
  readonly vocabulary: Vocabulary;
  readonly onChange: (text: string) => void;
  readonly onSubmit: () => void;
}

/** Marks the word at the problem's place, or the last character if the text ends too soon. */
function diagnosticsOf(problem: ProblemDetails | undefined, { doc }: EditorState): Diagnostic[] {
  if (problem?.line === undefined) return [];
  const line = doc.line(Math.min(problem.line, doc.lines));
  const start = Math.min(line.from + (problem.column ?? 1) - 1, line.to);
  const length = /^(?:"[^"]*"|\$?[\p{L}\d_:-]+|.)/u.exec(doc.sliceString(start, line.to))?.[0].length;
  const from = length ? start : Math.max(0, doc.sliceString(0, start).trimEnd().length - 1);
  return [{ from, to: Math.min(doc.length, from + (length ?? 1)), severity: 'error', message: problem.detail }];
}

export function Editor({ ref, ...props }: Props): ReactNode {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(undefined);
  const latest = useRef(props);
  useEffect(() => void (latest.current = props));

  useEffect(() => {
    // The page's security policy forbids <style>. In a shadow root, CodeMirror uses adopted style sheets instead.
    const root = (host.current as HTMLElement).attachShadow({ mode: 'open' });
    const editor = new EditorView({
      root,
      parent: root,
      doc: latest.current.initialText,
      extensions: [
        queryLanguage,
        editorTheme,
        lineNumbers(),
        history(),
        bracketMatching(),
        placeholder('Write WXQuery or SQL, or start from an example.'),
        autocompletion({ icons: false, override: [(context) => complete(context, latest.current.vocabulary)] }),
        keymap.of([
          { key: 'Mod-Enter', run: () => (latest.current.onSubmit(), true) },
          ...defaultKeymap,
          ...historyKeymap,
        ]),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ 'aria-label': 'Query' }),
        EditorView.updateListener.of(
          ({ docChanged, state }) => docChanged && latest.current.onChange(state.doc.toString()),
        ),
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, []);

  const { problem } = props;
  useEffect(() => {
    const editor = view.current as EditorView;
    editor.dispatch(setDiagnostics(editor.state, diagnosticsOf(problem, editor.state)));
  }, [problem]);

  useImperativeHandle(ref, () => ({
    replace: (insert) => view.current?.dispatch({ changes: { from: 0, to: view.current.state.doc.length, insert } }),
  }));
  return <div className="editor" ref={host} />;
}

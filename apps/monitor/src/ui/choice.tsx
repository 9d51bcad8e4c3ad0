import { useState, type ReactNode } from 'react';

interface Props<Value> {
  readonly label: string;
  readonly value: Value;
  readonly options: readonly (readonly [value: Value, title: string])[];
  readonly onChange: (value: Value) => void;
}

export function Choice<Value extends string>({ label, value, options, onChange }: Props<Value>): ReactNode {
  return (
    <label className="choice">
      <span>{label}</span>
      <select aria-label={label} value={value} onChange={({ target }) => onChange(target.value as Value)}>
        {options.map(([option, title]) => (
          <option key={option} value={option}>
            {title}
          </option>
        ))}
      </select>
    </label>
  );
}

/** Returns the chosen key of `titles`, and the menu that chooses it. `fallback` holds until the user chooses. */
export function useChoice<Value extends string>(
  label: string,
  titles: Record<Value, string>,
  fallback: NoInfer<Value>,
): [Value, ReactNode] {
  const [value = fallback, onChange] = useState<Value>();
  return [value, <Choice {...{ label, value, onChange }} options={Object.entries(titles) as [Value, string][]} />];
}

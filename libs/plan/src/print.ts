import { operandsOf, type Expr, type Predicate, type PathStep } from './expression.js';
import type { JoinLink } from './join.js';
import { allStagesOf, windowFields, type Join, type LogicalPlan, type Window } from './logical-plan.js';
import type { PluginUse } from './plugin.js';

const LOOSE_KINDS = new Set<Expr['kind']>(['compare', 'arithmetic', 'and', 'or', 'if', 'for', 'some', 'sort']);

function operand(expr: Expr): string {
  return LOOSE_KINDS.has(expr.kind) ? `(${printExpr(expr)})` : printExpr(expr);
}

function printPredicate({ variable, test }: Predicate): string {
  return `[${printExpr(test).replaceAll(`$${variable}/`, '')}]`;
}

function printSteps(steps: readonly PathStep[]): string {
  return steps
    .map((step) => {
      const test = step.node === 'text' ? 'text()' : `${step.node === 'attribute' ? '@' : ''}${step.name ?? '*'}`;
      return `${step.axis === 'child' ? '/' : '//'}${test}${step.predicates.map(printPredicate).join('')}`;
    })
    .join('');
}

function printUse({ signature, parameters }: PluginUse, operands: readonly string[]): string {
  const named = signature.parameters.map(({ name }, i) => `${name} := ${JSON.stringify(parameters[i])}`);
  return `ext:${signature.name}(${[...operands, ...named].join(', ')})`;
}

/** Prints an expression in WXQuery's notation, for people to read. Paths start at the item. */
export function printExpr(expr: Expr): string {
  switch (expr.kind) {
    case 'literal':
      return typeof expr.value === 'boolean' ? `${expr.value}()` : JSON.stringify(expr.value);
    case 'long':
      return expr.digits;
    case 'parameter':
      return `?${expr.index + 1}`;
    case 'item':
      return '.';
    case 'item-named':
      return `item is ${expr.names.join('/')}`;
    case 'variable':
      return `$${expr.variable}`;
    case 'position':
    case 'last':
      return `${expr.kind}()`;
    case 'path':
      return `${operand(expr.input)}${printSteps(expr.steps)}`.replace(/^\.\/(?!\/)/, '');
    case 'select':
      return `(${printExpr(expr.input)})${printPredicate(expr.predicate)}`;
    case 'compare':
    case 'arithmetic':
      return `${operand(expr.left)} ${expr.operator} ${operand(expr.right)}`;
    case 'and':
    case 'or':
      return expr.operands
        .map((part) => (part.kind === 'compare' ? printExpr(part) : operand(part)))
        .join(` ${expr.kind} `);
    case 'sequence':
      return `(${expr.operands.map(printExpr).join(', ')})`;
    case 'if':
      return `if (${printExpr(expr.condition)}) then ${printExpr(expr.then)} else ${printExpr(expr.otherwise)}`;
    case 'for':
    case 'some':
      return `${expr.kind} $${expr.variable} in ${operand(expr.input)} ${expr.kind === 'for' ? 'return' : 'satisfies'} ${printExpr(expr.body)}`;
    case 'sort': {
      const keys = operandsOf(expr.body).map((key, i) => printExpr(key) + (expr.descending[i] ? ' descending' : ''));
      return `for $${expr.variable} in ${operand(expr.input)} order by ${keys.join(', ')} return $${expr.variable}`;
    }
    case 'catalog': {
      const { label, near, equal } = expr;
      const keys = near?.place ?? (equal && [equal.key]);
      const index = keys && ` (: by its index on ${keys.map(printExpr).join(', ')} :)`;
      return `catalog(${JSON.stringify(label)})${index ?? ''}`;
    }
    case 'call':
      return `${expr.name.replace(/^sql:/, '')}(${expr.operands.map(printExpr).join(', ')})`;
    case 'plugin':
      return printUse(expr.use, expr.operands.map(printExpr));
    case 'aggregate':
      return `${expr.name}(${printExpr(expr.input)})`;
    case 'column':
      return `${printExpr(expr.value)} as ${expr.name}`;
    case 'element':
    case 'attribute':
      return `${expr.kind} ${expr.name.name} {${expr.content.map(printExpr).join(', ')}}`;
  }
}

function printWindow({ window, keys, aggregates }: Window): string {
  const parts = [window.over === 'stream' ? 'whole stream' : `${window.size} step ${window.step}`];
  if (window.over === 'count') parts.unshift('count');
  if (window.over === 'time') parts.unshift(printExpr(window.time), 'diff');
  if (window.over === 'count' && window.pane)
    parts.push(`(merges ${window.size / window.pane} panes, hop ${window.step / window.pane})`);
  if (keys.length > 0) parts.push('by', keys.map(printExpr).join(', '));
  if (window.over === 'time' && window.lateness > 0) parts.push(`(lateness ${window.lateness})`);
  if (window.over === 'time' && window.dropsLate) parts.push('(drops late items)');
  const values = aggregates.map(({ name, input }, i) => `${windowFields.aggregate(i)} = ${name}(${printExpr(input)})`);
  return `${parts.join(' ')}: ${values.join(', ')}`;
}

function printJoin({ members, links, isOrdered }: Join): string {
  const printLink = (link: JoinLink): string => {
    const from = members[link.from].name;
    const to = members[link.to].name;
    const place = (end: 0 | 1): string => (link.kind === 'near' ? link.places[end].map(printExpr).join(', ') : '');
    if (link.kind === 'band') return `${to} <= ${from} ${link.most < 0 ? '-' : '+'} ${Math.abs(link.most)}`;
    if (link.kind === 'span') return `${to} <= ${from}(${printExpr(link.until)})`;
    if (link.kind === 'near') return `${from}(${place(0)}) within ${link.radius}° of ${to}(${place(1)})`;
    return `${from}(${printExpr(link.values[0])}) = ${to}(${printExpr(link.values[1])})`;
  };
  const streams = members.map(({ name, time, interval }) => `${name} ${interval ? 'from' : 'at'} ${printExpr(time)}`);
  const indexes = links.length > 0 ? `, by indexes: ${links.map(printLink).join(', ')}` : '';
  return `${streams.join(', ')}${isOrdered ? ', in time order' : ''}${indexes}`;
}

function printStage(stage: LogicalPlan): string {
  switch (stage.kind) {
    case 'scan':
      return stage.stream;
    case 'descend':
      return printSteps(stage.steps);
    case 'filter':
      return printExpr(stage.predicate);
    case 'window':
      return printWindow(stage);
    case 'construct':
      return printExpr(stage.result);
    case 'apply':
      return printUse(stage.use, stage.operands.flat().map(printExpr));
    case 'join':
      return printJoin(stage);
    case 'hop':
      return `${stage.name} step ${stage.step}`;
  }
}

/** Prints a line for each stage, starting with the scan. */
export function printPlan(plan: LogicalPlan): string[] {
  return allStagesOf(plan).map((stage) => `${stage.kind} ${printStage(stage)}`);
}

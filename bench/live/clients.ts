export const CLIENTS = 32;

export async function mapByClients<Input, Output>(
  inputs: readonly Input[],
  work: (input: Input, index: number) => Promise<Output>,
): Promise<Output[]> {
  const outputs = new Array<Output>(inputs.length);
  const queue = inputs.entries();
  const serve = async (): Promise<void> => {
    for (const [index, input] of queue) outputs[index] = await work(input, index);
  };
  await Promise.all(Array.from({ length: CLIENTS }, serve));
  return outputs;
}

import type { Type } from '@nestjs/common';

export const MONITOR: { controllers: Type[]; providers: Type[] } = { controllers: [], providers: [] };

import type { ReactNode } from 'react';
import { api, ask, askAll } from '../api/client.js';
import type { PluginAnswer } from '../api/types.js';
import { useResource } from '../hub/use-resource.js';
import { hrefOf, replaceRoute, useRoute } from '../navigation/route.js';
import { pluginLabel } from '../ui/format.js';
import { Card, ProblemNotice } from '../ui/parts.js';
import { PluginPage } from './plugin-page.js';
import { FileField, PrivacyField, privacyParameter, UploadForm, withFile } from './upload-form.js';

export function Plugins(): ReactNode {
  const { answer: plugins = [], problem, renew } = useResource(api`plugins`, 5, askAll<PluginAnswer>);
  const [, , label] = useRoute();
  const shown = plugins.find((plugin) => pluginLabel(plugin) === label) ?? plugins.at(0);
  return (
    <div className="shelf">
      <div className="stack">
        <Card title="Plugins">
          <ProblemNotice problem={problem} />
          <ul className="index">
            {plugins.map((plugin) => (
              <li key={pluginLabel(plugin)}>
                <a href={hrefOf('library', 'plugins', pluginLabel(plugin))} aria-current={plugin === shown}>
                  <strong>{plugin.name}</strong> <span className="muted">{plugin.version}</span>
                  <small>{plugin.description}</small>
                </a>
              </li>
            ))}
          </ul>
        </Card>
        <Card title="Publish a plugin">
          <p className="muted">
            Plugins are your own operators, run in a sandbox. <code>starglobe plugin pack DIR</code> makes the package.
          </p>
          <UploadForm
            action="Publish"
            onSubmit={async (text, file) => {
              const path = api`plugins?publisher=${text('publisher') || 'anonymous'}` + privacyParameter(text);
              const published = pluginLabel(await ask<PluginAnswer>(path, withFile('POST', file)));
              renew();
              replaceRoute('library', 'plugins', published);
              return { done: `${published} is published.` };
            }}
          >
            <FileField label="Package" />
            <label className="grow">
              Publisher
              <input name="publisher" placeholder="anonymous" />
            </label>
            <PrivacyField />
          </UploadForm>
        </Card>
      </div>
      {shown && <PluginPage plugin={shown} />}
    </div>
  );
}

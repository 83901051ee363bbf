/** Why settings were not applied. Each follows the file, line and setting that it is about. */
export const settings = {
  'dsh-a2a-node cannot use its settings:': 'dsh-a2a-node 无法使用其设置：',
  'needs a reopening, whose drain was cancelled. Restart the node':
    '需要重新打开节点，但排空已被取消。请重启节点',
  'needs a reopening, which would end the drain. Restart the node, or cancel the drain':
    '需要重新打开节点，而这会结束排空。请重启节点或取消排空',
  'dsh has not applied this row, because {cause}': 'dsh 未应用此行，因为{cause}',
  'it reads a --patch file only as it starts. Restart it': '它只在启动时读取 --patch 文件。请重启 dsh',
  'it refused {cause}. Correct that, and save again': '它拒绝了{cause}。请更正后重新保存',
  'the row {id}': ' {id} 行',
  'the file': '该文件',

  '{key}cannot read {path} ({code})': '{key}无法读取 {path}（{code}）',
  'is not UTF-8. Save the file in that encoding': '不是 UTF-8，请以该编码保存文件',
  'is a Markdown code fence. Delete it': '是 Markdown 代码围栏，请删除',
  'has a no-break or full-width space. Type a plain one': '含有不换行空格或全角空格，请改用普通空格',
  'is not valid YAML ({error})': '不是有效的 YAML（{error}）',
  'is not valid JSON ({cause})': '不是有效的 JSON（{cause}）',
  'takes a JSON object, and {cause}': '应为 JSON 对象，但{cause}',
  'JSON has no comments': ' JSON 不支持注释',
  'a comma before the }': '} 之前多了逗号',
  'is not one': '实际不是',
  'takes a list of rows, each beginning with "- id:", or [] for none':
    '应为行的列表，每行以 "- id:" 开头；没有行时写 []',
  'takes a row, such as "- id: a2a-node"': '应为一行，例如 "- id: a2a-node"',
  'the [] here says that there are no rows. Delete it': '此处的 [] 表示没有任何行，请删除',
  'this row does not reach {plugin}. Begin it with "- id: {id}"':
    '此行不会传给 {plugin}，请以 "- id: {id}" 开头',
  'dsh ignores {key} here. Settings go under "config:", indented further than it':
    'dsh 会忽略此处的 {key}。设置应写在 "config:" 之下，并比它多缩进一级',
  'the profile has this row already, and dsh refuses a second. Take it out of "insert:"':
    'profile 中已有此行，dsh 不接受重复的行。请将它移出 "insert:"',
  'dsh skips this row, because its name is not {name}. Delete the name':
    '此行的 name 不是 {name}，dsh 会跳过它。请删除 name',
  'the row at {place} replaces this one whole, and drops {keys}. Make them one row':
    '{place} 处的行会整体替换此行，并丢弃 {keys}。请合并为一行',

  'unknown key; {parent} {cause}': '未知的键；{parent} {cause}',
  'takes a mapping with the keys: {keys}': '应为映射，可用的键有：{keys}',
  'takes one of: {choices}': '应为以下值之一：{choices}',
  'takes {term} {cause}': '应为{term}，{cause}',
  'of at least {min}': '且不小于 {min}',
  'from {min} to {max}': '范围为 {min} 到 {max}',
  'takes true or false': '应为 true 或 false',
  'takes text that is not empty': '应为非空文本',
  'takes a list': '应为列表',
  'takes a list of names': '应为名称列表',
  'takes a list of ids': '应为 ID 列表',
  'takes an absolute path': '应为绝对路径',
  'takes an http:// or https:// URL': '应为 http:// 或 https:// 地址',
  'takes a postgres:// URL': '应为 postgres:// 地址',
  'takes no #': '不能含有 #',
  'takes an origin such as https://app.example.com, with no path, or *':
    '应为不带路径的源（如 https://app.example.com）或 *',
  'takes a host such as example.com, *.example.com or 10.0.0.7:8080, without a scheme or path':
    '应为不带协议和路径的主机，如 example.com、*.example.com 或 10.0.0.7:8080',
  'takes the positive whole number that the hub gave the node, in quotes if it has over 15 digits':
    '应为 Hub 分配给节点的正整数，超过 15 位时需加引号',
  'takes up to 64 lower-case letters, digits, dashes and underscores, beginning with a letter or digit, and neither {reserved}':
    '最多 64 个小写字母、数字、连字符或下划线，以字母或数字开头，且不能是保留名（{reserved}）',
  'takes up to 64 letters, digits, dots, dashes and underscores, of which the first is no dot or dash':
    '最多 64 个字母、数字、点、连字符或下划线，且不能以点或连字符开头',
  'takes a database, in A2A_NODE_STORE_SECRET_URL or as its url':
    '需要通过 A2A_NODE_STORE_SECRET_URL 或 url 指定数据库',

  'takes a token: text of visible ASCII characters, without spaces':
    '应为令牌：由可见 ASCII 字符组成，不含空格',
  'takes a token of visible ASCII characters, without spaces': '令牌应由可见 ASCII 字符组成，不含空格',
  'takes a token of at least {count} characters': '令牌至少需要 {count} 个字符',
  'takes a token that no other caller has': '令牌不能与其他调用方的相同',
  'takes either token or tokenEnv or tokenFile': 'token、tokenEnv 和 tokenFile 须且只能设置一个',
  'takes the name of an environment variable with TOKEN, KEY or SECRET in it':
    '应为名称中含有 TOKEN、KEY 或 SECRET 的环境变量',
  'takes the name of a variable that is set to a token, without spaces':
    '应为环境变量名，其值为不含空格的令牌',
  '{cause}. Delete the file to have one generated': '{cause}。删除该文件即可自动生成',
  'takes an id that no other agent has': 'ID 不能与其他 Agent 的相同',
  'takes an id that no other client has': 'ID 不能与其他客户端的相同',
  'takes an id that does not begin with {prefix}': 'ID 不能以 {prefix} 开头',
  'takes a name that no other repository has': '名称不能与其他仓库的相同',
  'takes a name that no other peer has': '名称不能与其他协作方的相同',
  'takes only {id} and ids that are listed under agents': '只能是 {id} 或 agents 中列出的 ID',
  'takes only names that are listed under repositories': '只能是 repositories 中列出的名称',
  'takes either url or nodeId': 'url 和 nodeId 须且只能设置一个',
  'takes no credentials; name a token in tokenEnv': '不能含有凭据，请通过 tokenEnv 指定令牌',
  'takes https://, or its token would travel in clear; {key}.allowInsecure allows that':
    '应使用 https://，否则令牌将以明文传输；可用 {key}.allowInsecure 放行',
  'takes an https:// URL, unless auth.jwt.jwksUrl is set': '未设置 auth.jwt.jwksUrl 时，应为 https:// 地址',
  'takes an https:// URL without credentials, or http:// on loopback':
    '应为不含凭据的 https:// 地址，回环地址可用 http://',
  'takes none only with a loopback server.host and no server.publicUrl':
    '仅当 server.host 为回环地址且未设置 server.publicUrl 时才能为 none',
  'takes none only without auth.tokens, auth.clients, auth.jwt and auth.metrics, which it would never check':
    '仅当未设置 auth.tokens、auth.clients、auth.jwt 和 auth.metrics 时才能为 none，否则它们不会被校验',
  'takes * only with authentication, or any web page could run commands here':
    '仅在启用身份验证时才能为 *，否则任何网页都能在此运行命令',
  'goes only with url': '须与 url 一起使用',
  'goes only with a model': '须与 model 一起使用',
  'goes only with agent.model': '须与 agent.model 一起使用',
  'goes only with auth.jwt.agents, without which every subject may call every agent':
    '须与 auth.jwt.agents 一起使用，否则任何主体都能调用所有 Agent',
  "goes only with auth.clients, auth.tokens or auth.jwt, because each replica would generate another token. To keep a generated token's conversations, give it to a client with the id operator":
    '须与 auth.clients、auth.tokens 或 auth.jwt 一起使用，否则各副本会生成不同的令牌。要保留已生成令牌的对话，请将它配给 ID 为 operator 的客户端',
  "goes only with a real model, since the demo would complete the hub's tasks. Set DEEPSEEK_API_KEY":
    '须使用真实模型，否则演示模型会完成 Hub 的任务。请设置 DEEPSEEK_API_KEY',
  "opens the node to real callers, who would get the demo model's answers. Set DEEPSEEK_API_KEY, or start with --demo":
    '会向真实调用方开放节点，而他们得到的将是演示模型的回复。请设置 DEEPSEEK_API_KEY，或以 --demo 启动',
}

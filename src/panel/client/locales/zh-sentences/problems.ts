/** What is wrong with the node, its store or a door. */
export const problems = {
  'the node is starting': '节点正在启动',
  'the node is shutting down': '节点正在关闭',
  'the node is stopping or draining': '节点正在停止或排空',
  'the node is draining, so it starts no task': '节点正在排空，不会启动任务',
  'the node is draining, and no other replica takes work': '节点正在排空，且没有其他副本接收任务',
  'the node is not running. Start it with: dsh-a2a-node start': '节点未运行。启动命令：dsh-a2a-node start',
  'the node could not start: {cause}': '节点无法启动：{cause}',
  'the node cannot take work: {cause}': '节点无法接收任务：{cause}',
  'the node cannot take work: it could not renew its leases in PostgreSQL':
    '节点无法接收任务：未能在 PostgreSQL 中续租',
  "the node cannot take work: its settings have a mistake. The node's log has the line":
    '节点无法接收任务：设置有误，具体行号见节点日志',
  "its storage failed. The node's log has the cause": '存储出现故障，原因见节点日志',
  'it ran out of time': '已超时',

  "the journal that this node used before {term}. Restore the data directory or the database from a backup, or confirm a fresh start, which forgets the earlier conversations, by deleting {file} in dsh's home":
    '本节点此前使用的任务库{term}。请从备份恢复数据目录或数据库；或删除 dsh 主目录中的 {file} 以确认重新开始，此前的对话将全部丢失',
  'the journal has format {found}, from a newer dsh-a2a-node; this one reads up to format {known}. Upgrade it':
    '任务库的格式为 {found}，来自更新的 dsh-a2a-node；当前版本最高支持格式 {known}，请升级',
  'the journal must be migrated, but replicas of an older dsh-a2a-node are still using it. Stop them all first':
    '任务库需要迁移，但旧版 dsh-a2a-node 的副本仍在使用它。请先停止所有这些副本',
  'the journal was removed or replaced while the node ran. Restart dsh':
    '任务库在节点运行期间被删除或替换，请重启 dsh',
  'the journal is damaged. Restore it from a backup': '任务库已损坏，请从备份恢复',
  'the journal cannot be opened. Check the permissions of the data directory':
    '无法打开任务库，请检查数据目录的权限',
  'another node is using this data directory': '另一个节点正在使用此数据目录',
  'SQLite is out of memory': 'SQLite 内存不足',
  'the data directory is read-only': '数据目录为只读',
  'the disk that holds the journal is failing or full': '任务库所在的磁盘出现故障或已满',
  'the disk that holds the journal is full': '任务库所在的磁盘已满',
  'the process that held the lock on the data directory has ended': '持有数据目录锁的进程已退出',
  'the thread that writes the journal has ended': '写入任务库的线程已退出',
  'a stored record of {id} is unreadable ({cause}). Restore the journal from a backup':
    '{id} 的一条存储记录无法读取（{cause}）。请从备份恢复任务库',
  'its blob {id} lacks the bytes from {offset}': '数据块 {id} 缺少从 {offset} 起的字节',
  'its blob {id} is not a message': '数据块 {id} 不是消息',
  'its blob {id} is not an artifact': '数据块 {id} 不是产物',
  'its fact {number} is missing': '缺少第 {number} 条记录',
  'its first fact is missing': '缺少第一条记录',
  'it is not JSON': '不是 JSON',

  'store.url is set, but the data directory still holds a journal. Stop the node and run `dsh-a2a-node move`, or give the replica a new home':
    '已设置 store.url，但数据目录中仍有任务库。请停止节点并运行 `dsh-a2a-node move`，或为副本指定新的主目录',
  'store.url and the url of the row a2a-node-sessions must be the same':
    'store.url 必须与 a2a-node-sessions 行的 url 相同',
  'a replica must keep its sessions in PostgreSQL. Start dsh with cordis.replica.yml':
    '副本必须将会话保存在 PostgreSQL 中。请使用 cordis.replica.yml 启动 dsh',
  'store.url leads to a pooler that is not in session mode': 'store.url 指向的连接池不是会话模式',
  'the pooler refuses a parameter in store.url. Remove it': '连接池拒绝了 store.url 中的某个参数，请将其删除',
  'a certificate or key that store.url names cannot be read': '无法读取 store.url 指定的证书或密钥',
  'the database that store.url names does not exist': 'store.url 指定的数据库不存在',
  'the user in store.url may not create or change tables in the database':
    'store.url 中的用户无权在数据库中创建或修改表',
  'the database must have the encoding UTF8': '数据库的编码必须是 UTF8',
  'the database is read-only': '数据库为只读',
  'the database is damaged': '数据库已损坏',
  'the disk that holds the database is failing': '数据库所在的磁盘出现故障',
  "PostgreSQL's certificate cannot be verified. Name its authority with sslrootcert=<file> in store.url, or add uselibpqcompat=true, with which sslmode=require encrypts without verifying, as in psql":
    '无法验证 PostgreSQL 的证书。请在 store.url 中用 sslrootcert=<file> 指定签发机构；或添加 uselibpqcompat=true，使 sslmode=require 像 psql 一样只加密而不验证',
  'PostgreSQL does not offer TLS. Turn it on there, or set sslmode=disable in store.url':
    'PostgreSQL 未启用 TLS。请在数据库中启用，或在 store.url 中设置 sslmode=disable',
  'PostgreSQL cannot be reached': '无法连接 PostgreSQL',
  'PostgreSQL refuses the user or password in store.url': 'PostgreSQL 拒绝了 store.url 中的用户名或密码',
  'PostgreSQL is out of disk space, memory or connections': 'PostgreSQL 的磁盘空间、内存或连接数不足',
  'PostgreSQL did not answer in time': 'PostgreSQL 未及时响应',
  'PostgreSQL is stopping or starting': 'PostgreSQL 正在停止或启动',

  'cannot listen on port {port}, which server.{setting} names': '无法监听 server.{setting} 指定的端口 {port}',
  'hub.nodeId (SUNSET_NODE_ID) is missing': '缺少 hub.nodeId（SUNSET_NODE_ID）',
  'hub.nodeToken (SUNSET_NODE_TOKEN) is missing': '缺少 hub.nodeToken（SUNSET_NODE_TOKEN）',
  'hub.hubUrl is plain http:// and not on loopback, so the node key would travel in clear. Use https://, or set hub.allowInsecure (SUNSET_ALLOW_INSECURE=true)':
    'hub.hubUrl 使用 http:// 且不是回环地址，节点密钥将以明文传输。请改用 https://，或设置 hub.allowInsecure（SUNSET_ALLOW_INSECURE=true）',
  'the hub is not connected': '未连接 Hub',
  'the hub did not answer in time': 'Hub 未及时响应',
  'could not connect': '无法连接',
  'the link was closed': '连接已关闭',
  'the link was lost': '连接已中断',
}

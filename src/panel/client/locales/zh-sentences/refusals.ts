/** Why the node refused a command. */
export const refusals = {
  'task not found': '找不到任务',
  'no task has the id {id}': '没有 ID 为 {id} 的任务',
  'the task has no such file': '该任务没有这个文件',
  'no conversation has the key {key}': '没有键为 {key} 的对话',
  'task is {term}': '任务{term}',
  'a task waits for this answer': '有任务正在等待这个回答',
  'the answer names a question that is not open': '回答所针对的问题已不再等待答复',
  'the conversation has open tasks: cancel them first': '对话还有未结束的任务，请先取消',
  'the conversation already has {count} open tasks, its limit': '对话已有 {count} 个未结束的任务，达到上限',
  'the conversation is not running yet: try again': '对话尚未运行，请重试',
  'the conversation is being erased': '对话正在抹除',
  'the conversation is not as it was last seen': '对话在上次查看后已有变化',
  'the conversation is being unloaded: try again': '对话正在卸载，请重试',
  'the conversation is moving to another replica: try again': '对话正在迁往另一个副本，请重试',
  'the replica that has the conversation did not answer in time: try again':
    '持有该对话的副本未及时响应，请重试',
  'the replicas run different versions of the node': '各副本运行的节点版本不一致',
  'a replica is working on the conversation. Run this command beside a running replica':
    '有副本正在处理该对话。请在运行中的副本旁执行此命令',
  "the node has no place to run the conversation. The node's log has the cause":
    '节点没有可运行该对话的位置，原因见节点日志',
  'only a running node can choose a directory for this conversation. Start it':
    '只有运行中的节点才能为此对话选择目录，请先启动节点',
  'the erasure has begun but is not finished: {cause}': '抹除已开始但尚未完成：{cause}',
  'the caller has sent more meanwhile. Take its access away, and try again':
    '调用方在此期间又发来了任务。请先收回其访问权限，再重试',

  'the message id has been used before': '消息 ID 已被使用过',
  'this message id was already used {term}. Give each message a new id':
    '此消息 ID 已用于{term}。请为每条消息使用新的 ID',
  'this message has already run, and its task is no longer stored': '此消息已执行过，其任务已不再保存',
  'no slot is free': '没有空闲槽位',
  'intake is full': '接收队列已满',
  'the request has ended': '请求已结束',
  'the caller already has {count} open tasks, its limit': '调用方已有 {count} 个未结束的任务，达到上限',
  "the caller's {count} open tasks fill its share of the node's memory":
    '调用方的 {count} 个未结束任务已占满其内存份额',
  "a caller's requests may together hold {limit} {term}": '一个调用方的请求合计最多占用 {limit} {term}',
  'a caller may have {count} schemas waiting to be checked': '一个调用方最多可有 {count} 个 schema 等待校验',
}

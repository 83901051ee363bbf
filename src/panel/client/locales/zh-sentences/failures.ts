/** Why a task failed. */
export const failures = {
  'node restarted': '节点已重启',
  '{cause} while a call of {tools} was under way, and its outcome is unknown':
    '{cause}，当时正在调用 {tools}，调用结果未知',
  '{cause}, and the task was continued {count} times in a row with no progress':
    '{cause}，任务连续续跑 {count} 次仍无进展',
  'the node was restored from a backup that was made while this task was open. The task may have run since, so check before sending it again':
    '节点已从备份恢复，备份时此任务尚未结束。任务此后可能已经执行过，请确认后再重新发送',
  'no slot became free in time, so nothing was run': '等待空闲槽位超时，任务未执行',
  'the conversation takes more than {bytes} bytes of memory, the most that this node gives one. Start a new one. This one works again on a node with a larger heap':
    '对话占用的内存超过了本节点的上限（{bytes} 字节）。请新建对话；此对话可在堆内存更大的节点上继续',
  'a turn that an operator began in this conversation did not end in time, so the task could not go on':
    '运维人员在此对话中发起的轮次未及时结束，任务无法继续',
  'the agent ran past the turn timeout and was stopped': 'Agent 运行超时，已被停止',
  "the agent's request for input was not answered in time": 'Agent 的输入请求未得到及时答复',
  'the agent was corrected twice, and its answer is still not what was asked for: {problems}':
    '已纠正 Agent 两次，回复仍不符合要求：{problems}',
  'the task has used {used} tokens, and a task may use {limit}':
    '任务已使用 {used} Token，单个任务的上限为 {limit}',
  'the caller has used {used} tokens today, and may use {limit} a day. Return at {time}':
    '调用方今天已使用 {used} Token，每日上限为 {limit}。请于 {time} 之后再试',
  "the caller's budget could not be read": '无法读取调用方的预算',

  'the model broke off its answer: {error}': '模型中断了回复：{error}',
  'no answer within {seconds} s': '{seconds} 秒内没有响应',
  'the model reached its output limit, so the answer is incomplete': '模型达到输出上限，回复不完整',
  "the host's policy blocked the agent's turn": '宿主的策略阻止了 Agent 的本回合',
  "the agent's turn ended, and dsh could not record why": 'Agent 的回合已结束，但 dsh 未能记录原因',
  "the agent's turn ended for a reason that this node does not know":
    'Agent 的回合因本节点无法识别的原因结束',

  "the agent could not be started. The node's log has the cause": '无法启动 Agent，原因见节点日志',
  'the agent could not be started: {cause}': '无法启动 Agent：{cause}',
  'dsh has not finished opening it in time. {remedy}': 'dsh 未能及时打开它。{remedy}',
  'dsh has not finished closing the previous one in time. {remedy}': 'dsh 未能及时关闭上一个 Agent。{remedy}',
  'The conversation works again once it does, or once the node is restarted':
    '待其完成或节点重启后，对话即可恢复',
  '{cause}. {term}': '{cause}。{term}',
  'this node has no agent {id}': '本节点没有 Agent {id}',
  'its preset "{preset}" is gone or does not load': '预设“{preset}”已不存在或无法加载',
  'the host is short of resources ({code})': '主机资源不足（{code}）',

  '{cause}. The conversation keeps its binding and works again once an operator restores the session, or resets the conversation.':
    '{cause}。对话仍保留绑定，运维人员恢复会话或重置对话后即可继续。',
  'this conversation was erased. Start a new one, or have an operator reset this one.':
    '此对话已被抹除。请新建对话，或请运维人员重置此对话。',
  'the session could not be saved': '会话无法保存',
  'its binding file was damaged': '绑定文件已损坏',
  'its session could not be resumed': '会话无法恢复',
  'its session could not be written': '会话无法写入',
  'its session is damaged': '会话已损坏',
  'its session is missing': '会话已丢失',
  'its session is shorter than recorded': '会话比记录的要短',
  'its session cannot be written, or was replaced while dsh held a newer one':
    '会话无法写入，或在 dsh 持有较新版本时被替换',
  'this host has no durable session storage': '此宿主没有持久的会话存储',

  '{term}. {termOfRemedy}.': '{term}。{termOfRemedy}。',
  "this conversation is bound to a directory that is not the caller's own; start a new one":
    '此对话绑定的目录不属于该调用方，请新建对话',
  "a workspace may not contain, or lie inside, dsh's home or the node's data directory":
    '工作区不能包含 dsh 主目录或节点数据目录，也不能位于其中',
  "this caller's files may take {bytes} bytes in all, and there is no room for more. Remove or empty some, or have the operator raise limits.maxWorkspaceBytesPerCaller.":
    '该调用方的文件总量上限为 {bytes} 字节，现已用完。请删除或清空部分文件，或请运维人员调高 limits.maxWorkspaceBytesPerCaller。',
  'repository "{name}" could not be fetched. The node\'s log has the cause.':
    '无法拉取仓库“{name}”，原因见节点日志。',
  'repository "{name}" cannot be checked out: {cause}': '无法检出仓库“{name}”：{cause}',
  'repository "{name}" is no longer offered to this caller.': '仓库“{name}”已不再向该调用方提供。',
  'the changes are kept, but {file} could not be made: {cause}': '修改已保留，但无法生成 {file}：{cause}',
  'this caller may not run code, and the preset offers its tools only through code':
    '该调用方不能运行代码，而此预设只通过代码提供工具',
  'this node cannot enforce sandbox access. Its operator must {remedy}':
    '本节点无法实施沙箱隔离。运维人员需要{remedy}',
  'run the node on Linux, on x86-64 or arm64': '在 x86-64 或 arm64 的 Linux 上运行节点',
  'set sandbox.readOnlyPaths[{index}] to a path that exists, {cause}':
    '将 sandbox.readOnlyPaths[{index}] 设为已存在的路径，{cause}',
  "outside dsh's home, the data directory and the workspaces": '且位于 dsh 主目录、数据目录和工作区之外',
  'install socat, which sandbox.allowHosts needs': '安装 sandbox.allowHosts 所需的 socat',
  'install bubblewrap 0.8 or later, and let the node create user namespaces, which containers often forbid':
    '安装 bubblewrap 0.8 或更高版本，并允许节点创建用户命名空间（容器通常禁止）',
  'install bubblewrap 0.8 or later': '安装 bubblewrap 0.8 或更高版本',
}

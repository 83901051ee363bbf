import type { chat as english } from '../en/chat.ts'

export const chat: typeof english = {
  'chat.waiting': '远程任务正在等待你的答复',
  'chat.questionHint': '可以在这里作答，也可以使用下方的消息框。调用方同样可以作答，以最先到达的答复为准。',
  'chat.approvalHint': '也可以在下方的消息框中发送“是”或“否”。',
  'chat.unclearHint': '上一条答复既不是“是”也不是“否”，因此未执行任何操作。',
  'chat.newRequest': '未发送：你输入期间出现了新的请求。请先阅读，再次发送即可作答。',
  'chat.settled': '未发送：该请求已在你输入期间得到处理。再次发送将开始你自己的回合。',
  'chat.textOnly': '未发送：在聊天中给出的答复只能包含文本。',
  'chat.refused': '未发送：{problem}',
  'chat.dismiss': '知道了',
}

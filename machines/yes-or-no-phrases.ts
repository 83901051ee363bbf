/** The everyday English and Chinese in which people answer an approval. In lower case, without punctuation. */

const split = (...lines: string[]) => lines.flatMap((line) => line.split(', '))

export const PHRASES = {
  yes: split(
    'y, yes, yeah, yea, yep, yup, aye, ok, okay, sure, sure thing, for sure, alright, all right, fine',
    'absolutely, certainly, definitely, of course, by all means, affirmative, lgtm, 👍, 👌, ✅',
    'approve, approved, allow, allowed, accept, accepted, agree, agreed, confirm, confirmed',
    'grant, granted, permission granted, authorize, authorized, authorise, authorised',
    'go, go ahead, go on, go for it, good to go, carry on, continue, proceed, do it, do that, do so, please do, run it',
    "let's do it, let's go, you may, you can, feel free, sounds good, looks good, works for me",
    "no problem, no objection, no objections, go ahead with it, that's right",
    '是啊, 是呀, 对啊, 对呀, 好的呀, 好哒, 可以啊, 可以呀, 没有问题, 没有意见',
    '是, 是的, 对, 对的, 好, 好的, 好啊, 好呀, 好吧, 好嘞, 好滴, 行, 行啊, 行吧, 可以, 当然, 嗯嗯, 没问题, 没意见',
    '同意, 批准, 允许, 准许, 授权, 确认, 确定, 通过, 继续, 继续吧, 执行, 执行吧, 运行, 运行吧, 你继续, 去吧, 做吧, 就这么办',
    '對, 對的, 當然, 沒問題, 允許, 確認, 確定, 繼續, 執行',
  ),
  /** A refusal, whatever words follow. */
  no: split(
    'n, no, nope, nah, no way, no go, never, negative, not now, not yet, not this time, rather not, 👎, ❌',
    'deny, denied, decline, declined, refuse, refused, reject, rejected, disallow, disapprove, disagree',
    'stop, cancel, abort, skip, absolutely not, certainly not, definitely not, of course not',
    "i'd rather not, you may not, you can't, you cannot, permission denied",
    '不是, 不了, 不必, 不能, 不准, 不许, 不许可, 否决, 拒绝, 取消, 停止, 停下, 算了, 驳回, 禁止, 当然不, 绝对不',
    '拒絕, 不許',
  ),
  /** A refusal that may go on to name what is refused: "don't run it". */
  prohibition: split("don't, dont, do not, 不要, 不用, 不用了, 不要了, 先不要, 先不, 暂时不, 别, 先别, 別"),
  /** A refusal on its own or before a yes, as in "not ok". Before unknown text it may just begin a longer word. */
  negation: split('not, 不, 否, 停'),
  /** Begins like a yes or a no, but is neither. */
  doubt: split(
    'no idea, no clue, no opinion, no preference, no worries, no rush, no doubt, no need to ask, not sure',
    "don't know, dont know, do not know, don't care, don't mind, don't worry, don't understand",
    "do not understand, don't ask, stop asking",
    '不确定, 不確定, 不好说, 不好意思, 不要紧, 不用问, 不用担心, 不用客气, 不是不, 不是很, 不是太, 不了解, 不能确定',
    '我执行, 我运行, 别的, 别人, 别问, 别担心, 别客气',
  ),
  /** Says nothing either way. */
  filler: split(
    "please, pls, thanks, thank you, thx, sorry, oh, well, just, and, then, now, i, it, this, that, it's",
    "that's, that is, it is, this is, once, this once, this time, to me, by me, with me, great",
    '请, 請, 谢谢, 謝謝, 多谢, 麻烦了, 抱歉, 我, 那, 那就, 嗯, 哦, 的',
  ),
}

export type PhraseKind = keyof typeof PHRASES

import machine from './machine.css'
import markdown from './markdown.css'
import request from './request.css'
import taskView from './task-view.css'
import text from './text.css'
import timeline from './timeline.css'

export const taskViewStyles = [taskView, text, timeline, request, markdown, machine]

from .assistant import AssistantAgent as AssistantAgent
from .base import BaseChatAgent as BaseChatAgent
from .code_executor import CodeExecutorAgent as CodeExecutorAgent
from .conversable import ConversableAgent as ConversableAgent
from .user_proxy import UserProxyAgent as UserProxyAgent

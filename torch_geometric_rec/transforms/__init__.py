from .interaction_split import InteractionSplit

__all__ = ['InteractionSplit']

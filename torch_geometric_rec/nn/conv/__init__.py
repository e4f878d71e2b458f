from .gcmc_conv import GCMCConv
from .igmc_conv import IGMCConv
from .lr_gccf_conv import LRGCCFConv
from .ngcf_conv import NGCFConv
from .sgnn_conv import SGNNConv

__all__ = ['GCMCConv', 'IGMCConv', 'LRGCCFConv', 'NGCFConv', 'SGNNConv']

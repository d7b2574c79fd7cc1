c.MultiKernelManager.default_kernel_name = "gonb"

# JupyterLab is pinned, so it has no reason to ask the network for extensions. The files in labconfig/ turn off its news
# too, and let it wait for a completion, which can take GoNB longer than the default of one second.
c.LabApp.extension_manager = "readonly"

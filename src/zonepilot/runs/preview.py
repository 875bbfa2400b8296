from zonepilot.language.asking import Exchange
from zonepilot.runs.assembly import Assembly
from zonepilot.runs.loop import run_loop


def preview(assembly: Assembly, after: int) -> Exchange:
    """The prompt once the fallback has run this many steps. No model is called."""
    controller = assembly.language_controller()
    stand_in = assembly.controller(assembly.fallback)

    run_loop(assembly.plant, stand_in, steps=after, alpha=assembly.settings.alpha, on_step=controller.observe)
    return controller.preview(assembly.plant.observe())

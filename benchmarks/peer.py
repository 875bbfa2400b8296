"""SustainGym's rates, for speed.py. It runs in an environment of its own, which has no zonepilot."""

import json
import time

import numpy as np
from sustaingym.algorithms.building.mpc_controller import MPCAgent
from sustaingym.envs.building import BuildingEnv, ParameterGenerator


def best_seconds(work, calls, repeats=5):
    times = []
    for _ in range(repeats):
        env.reset(seed=0)
        began = time.perf_counter()
        for _ in range(calls):
            work()
        times.append((time.perf_counter() - began) / calls)
    return min(times)


env = BuildingEnv(ParameterGenerator("OfficeSmall", "Hot_Dry", "Tucson", time_res=3600, episode_len=4800))
action = np.full(env.action_space.shape, 0.05, np.float32)
env.reset(seed=0)
env.B_d = env.BD_d  # its MPC asks for the matrix by another name
agent = MPCAgent(env, beta=0.5, pnorm=2, planning_steps=10)
print(
    json.dumps(
        {
            "step": best_seconds(lambda: env.step(action), 3000),
            "mpc": best_seconds(lambda: env.step(agent.predict()[0].astype(np.float32)), 24, 3),
        }
    )
)

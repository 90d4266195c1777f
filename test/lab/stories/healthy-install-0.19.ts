export const story = {
  release: '0.19.1',
  cause: 'Nothing is wrong. At its first start the controller logs errors until it has written its own certificate.',
  async workday(lab) {
    await lab.scaleBy(2);
    await lab.wait(10);
    await lab.scaleBy(-2);
    await lab.wait(15);
  },
};
